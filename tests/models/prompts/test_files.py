import pytest

from cadcon_plugin import CadconError
from cadcon_plugin.models.prompts.files import read_label_words, read_template


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, end):
    (tmp_path / "file.txt").write_bytes(end.join(['bad, "passé",', "good ", " ,", "a", "b", ""]).encode(encoding))
    assert read_label_words("file.txt", 0) == [["bad", "passé"], ["good"]]
    assert read_template("file.txt", 1) == "good"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("words.txt", None, "words.txt does not exist"),
        ("words.txt", b"", "holds 0 verbalizers, and choice is 0"),
        ("words.txt", b"caf\xc3\xa9\npass\xe9", "line 2: the bytes are not utf-8"),
        ("words.csv", b"bad\ngood;great", "line 2 has a semicolon"),
        ("words.csv", b'"bad\ngood', "line 1: .* Check its quotes"),
        ("words.json", b'{\n"negative": [bad]}', "words.json, line 2"),
        ("words.json", b'{"negative": 1}', "does not hold label words"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CadconError, match=cause):
        read_label_words(name, 0)
