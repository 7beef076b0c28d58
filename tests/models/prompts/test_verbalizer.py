import pytest
import torch

from cadcon_plugin import CadconError
from cadcon_plugin.console import messages
from cadcon_plugin.models.prompts.verbalizer import Verbalizer, words_in_order
from tests.models.prompts.support import EXAMPLES, prompt_model
from tests.support import tiny_tokenizer

LABELS = ["negative", "positive"]
VERY = {"negative": ["very bad"], "positive": ["very good"]}


@pytest.fixture(scope="module")
def tokenizer():
    return tiny_tokenizer(byte_level=False)


def words_of(**settings):
    return words_in_order(Verbalizer.from_config(settings).read(LABELS), LABELS)


@pytest.mark.parametrize(("handler", "expected"), [("first", [2.5, 3.0]), ("mean", [4.0, 3.0]), ("max", [5.5, 3.0])])
def test_a_label_is_the_mean_of_its_words_less_their_prior(tokenizer, handler, expected):
    verbalizer = Verbalizer.from_config({"multi_token_handler": handler})
    verbalizer.build({"negative": ["very bad", "awful"], "positive": ["good"]}, tokenizer)
    pieces = tokenizer.convert_ids_to_tokens(verbalizer.token_ids)
    logits = {"very": 1.0, "bad": 7.0, "awful": 4.0, "good": 5.0}
    verbalizer.prior[pieces.index("good")] = 2
    assert verbalizer(torch.tensor([[logits.get(piece, 99.0) for piece in pieces]])).tolist() == [expected]


@pytest.mark.parametrize("handler", ["first", "max"])
@pytest.mark.parametrize("type_name", ["manual", "openprompt"])
def test_words_that_would_tie_are_shown_in_pieces(tiny, type_name, handler):
    with pytest.raises(CadconError, match=r'"very bad" is very \+ bad; "very good" is very \+ good.* to "mean"'):
        prompt_model(tiny(), verbalizer={"type": type_name, "label_words": VERY, "multi_token_handler": handler})


def test_the_mean_tells_very_good_from_very_bad(tiny):
    both = prompt_model(tiny(), verbalizer={"label_words": VERY, "multi_token_handler": "mean"})(EXAMPLES).logits
    torch.testing.assert_close(both.diff(), prompt_model(tiny())(EXAMPLES).logits.diff() / 2)


def test_a_shared_word_and_a_dropped_piece_are_reported(tokenizer):
    with messages.collect() as said:
        Verbalizer().check({"negative": ["bad", "film"], "positive": ["very good", "film"]}, tokenizer)
    assert 'score alike: "film" is film.' in said[0]
    assert '"very good" is very + good' in said[1]


@pytest.mark.parametrize("word", ["", " ", "好"])
def test_a_word_that_the_tokenizer_cannot_spell_is_refused(tokenizer, word):
    with pytest.raises(CadconError, match="empty or unknown"):
        Verbalizer().check({"negative": ["bad"], "positive": [word]}, tokenizer)


def test_ways_to_give_words():
    expected = {"negative": ["bad"], "positive": ["good"]}
    assert words_of(label_words={"positive": "good", "negative": ["bad"]}) == expected
    assert words_of(label_words=["bad", ["good"]]) == expected
    assert words_of(label_words=["good", "bad"], classes=["positive", "negative"]) == expected
    assert words_of() == {"negative": ["negative"], "positive": ["positive"]}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"label_words": {"negative": "bad", "postive": "good"}}, 'Did you mean "positive"'),
        ({"label_words": {"negative": "bad", "positive": []}}, "no word for the label positive"),
        ({"label_words": ["bad"]}, "words for 1 label, and there are 2"),
        ({"label_words": ["bad", "good"], "classes": ["negative", "negative"]}, "no word for the label positive"),
        ({"label_words": VERY, "file_path": "words.txt"}, "not both"),
    ],
)
def test_words_must_match_the_labels(settings, cause):
    with pytest.raises(CadconError, match=cause):
        words_of(**settings)
