from pathlib import Path

import pytest

from cadcon_plugin import CadconError
from cadcon_plugin.readers.auto import AutoReader
from tests.support import review_rows, write_csv

SERVER = ["generate", "a.csv", "--dry-run", "--backend", "openai"]


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ([*SERVER, "--model", "m", "--max-tokens", "-1"], "--max-tokens is -1, but"),
        (SERVER, "--model is missing"),
        (["generate", "a.csv", "--dry-run", "--strictness", "7"], "--strictness is 7.0, but"),
        (["quality", "a.csv", "--max-edit-distance", "-1"], "--max-edit-distance is -1.0, but"),
        (["inspect", "a.csv", "--delimiter", "ab"], "--delimiter must be one character"),
        (["inspect", "a.csv", "--encoding", "label_map"], '--encoding "label_map" is no known'),
        (["spans", "score", "a.csv", "a.csv", "--text-pair", "b"], "--text-pair is not a setting"),
    ],
)
def test_an_error_met_through_a_flag_names_the_flag(cadcon, arguments, start):
    write_csv("a.csv", review_rows(8))
    assert cadcon(*arguments).err.startswith(f"error: {start}")


def test_a_commands_own_flag_is_offered_as_the_fix(cadcon):
    Path("a.txt").write_bytes("é\n".encode() + b"\xe9\n")
    assert "with --encoding" in cadcon("statements", "a.txt", "--detector", "a", "--extractor", "b").err


def test_in_python_the_keyword_is_named():
    with pytest.raises(CadconError, match="^options: delimiter must be"):
        AutoReader.from_config({"delimiter": "ab"}, "options")
