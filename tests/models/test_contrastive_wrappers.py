import pytest
import torch

import cadcon_plugin
from cadcon_plugin import Batch, CadconError, Example, Model, Variant
from cadcon_plugin.models.losses import pair_cfr_loss, supcon_loss


@pytest.mark.parametrize(
    ("name", "loss", "temperature"), [("supcon", supcon_loss, 0.3), ("pair_cfr", pair_cfr_loss, 0.07)]
)
def test_the_term_covers_originals_and_counterfactuals(config, name, loss, temperature):
    examples = [
        Example(f"a good {thing}", label="yes", variants=(Variant(f"a bad {thing}", label="no", role="negative"),))
        for thing in ("film", "cast")
    ]
    model = Model.from_config({"type": name, "model": config["model"]})
    model.initialize(examples)
    batch = Batch.of(examples, model.uses)
    output = model(batch.texts)

    total, terms = model.loss(batch, output)

    assert terms[name] == loss(output.vectors, torch.tensor([1, 0, 1, 0]), temperature) > 0
    torch.testing.assert_close(total, 0.1 * terms["cross_entropy"] + 0.9 * terms[name])


def test_pair_cfr_needs_counterfactuals(config):
    config |= {"model": {"type": "pair_cfr", "model": config["model"]}, "use_counterfactuals": False}

    with pytest.raises(CadconError, match='no negative, which the model "pair_cfr" needs'):
        cadcon_plugin.train(config, "run")
