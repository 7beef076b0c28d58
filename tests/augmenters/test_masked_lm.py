import pytest
import torch

from cadcon_plugin import CadconError
from cadcon_plugin.augmenters.masked_lm import MaskedLm, Query

CPU = torch.device("cpu")


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra", "modernbert"])
def test_logits_match_the_stock_forward(tiny, family):
    lm = MaskedLm(tiny(family), CPU)
    texts = lm.split(["a rather long text of the good film", "the film"])
    queries = [Query(each.ids, [0, len(each.ids) - 1], [each.ids[0], each.ids[-1]]) for each in texts]

    ours = dict(lm.logits(queries))

    for index, each in enumerate(texts):
        stock = lm.network(**lm.encoder.tokenizer(each.text, return_tensors="pt")).logits[0, [1, -2]]
        allowed = ours[index].isfinite()
        torch.testing.assert_close(ours[index][allowed], stock[allowed], atol=1e-4, rtol=1e-4)
        assert allowed.any(1).all()
        assert not allowed[:, lm.encoder.tokenizer.all_special_ids].any()


@pytest.mark.parametrize(
    ("family", "text", "new", "expected"),
    [
        ("bert", "The  FILM\nwas", {0: "a", 1: "story"}, "A  STORY\nwas"),
        ("bert", "film(cast", {1: "and"}, "film and cast"),
        ("bert", "filmz was", {1: "##s"}, "films was"),
        ("bert", "FiLm  was", {0: "film"}, "FiLm  was"),
        ("roberta", "a film\n", {1: "Ġstory"}, "a story\n"),
    ],
)
def test_a_rewrite_changes_only_its_pieces(tiny, family, text, new, expected):
    lm = MaskedLm(tiny(family), CPU)
    ids = {position: lm.encoder.backend.token_to_id(piece) for position, piece in new.items()}

    assert lm.rewrite(lm.split([text])[0], ids) == expected


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_parts_of_characters_and_white_space_are_not_editable(tiny, family):
    (pieces,) = MaskedLm(tiny(family), CPU).split(["a  😀 film\n很"])

    assert [pieces.text[slice(*pieces.ranges[position])] for position in pieces.editable] == ["a", "film"]


def test_a_model_with_no_head_is_refused(tiny, tmp_path):
    whole = MaskedLm(tiny("bert"), CPU)
    for part in (whole.network.base_model, whole.encoder.tokenizer):
        part.save_pretrained(tmp_path / "headless")

    with pytest.raises(CadconError, match=r"has no weights for.*\n.*Set masked_lm"):
        _ = MaskedLm("headless", CPU).network
