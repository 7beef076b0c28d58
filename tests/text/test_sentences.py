import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.text.sentences import find_sentences


@pytest.mark.parametrize(
    "text",
    [
        "[Mr. J. Smith paid 3.5% to the U.S. Senate.] [Why?]  [Nobody knows!]",
        '  [She said "if only."] [“It is late.”] [We left.]\n',
        "[It was made in the U.S.] [If not, we would know.]",
        "[A title]\r\n\r\n[One wrapped\r\nsentence.]\r[Another.]",
        "[Notes]\n[- the first]\n  [* the second]",
        " \n",
    ],
)
def test_sentences(text):
    plain = text.replace("[", "").replace("]", "")
    expected = [part.partition("]")[0] for part in text.split("[")[1:]]
    assert [plain[each.start : each.end] for each in find_sentences(plain)] == expected


@given(st.text('aB1.?!")- \n\r\xa0\u2029😀', max_size=40))
def test_every_character_is_in_one_sentence(text):
    pieces = [text[each.start : each.end] for each in find_sentences(text)]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
