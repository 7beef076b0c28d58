import random

import pytest

from cadcon_plugin import Augmenter, CadconError, Example, FitContext, Variant
from cadcon_plugin.augmenters.pipeline import Augmentation

REWRITE = Variant("bad", label="no", role="negative", id="1/1", parent="1")
EXAMPLES = [
    Example("good", id="1", text_pair="pair", label="yes", variants=(REWRITE,)),
    Example("x", id="2", label="no"),
]


class Dice(Augmenter):
    def augment(self, example, rng):
        yield Variant(f"{example.text} {rng.randrange(10**6)}")


def run(augmenters, epoch=1, seed=0, examples=EXAMPLES):
    augmented = Augmentation(augmenters, examples, FitContext(labels=["no", "yes"]), seed).for_epoch(epoch)
    return [variant for example in augmented for variant in example.variants if variant != REWRITE]


def dice(**keys):
    augmenter = Dice()
    vars(augmenter).update(keys)
    return augmenter


def test_draws_depend_on_seed_place_id_and_refreshed_epoch_alone():
    state = random.getstate()
    first = run([dice()])
    assert [variant.text for variant in first] == ["good 294798", "x 397022"], "the same in any process"
    assert first == run([dice()], epoch=2) != run([dice()], seed=1)
    assert first[1:] == run([dice()], examples=EXAMPLES[1:])
    assert run([dice(refresh="epoch")]) == run([dice(refresh="epoch")]) != run([dice(refresh="epoch")], epoch=2)
    assert len({variant.text for variant in run([dice(), dice()])}) == 4
    assert random.getstate() == state


def test_role_and_apply_to():
    variants = run([dice(role="positive", apply_to="both")])
    assert [(each.id, each.parent, each.label, each.role) for each in variants] == [
        ("1/2", "1", "yes", "positive"),
        ("1/3", "1/1", "no", "positive"),
        ("2/1", "2", "no", "positive"),
    ]
    assert variants[0].text_pair == "pair"
    assert [each.parent for each in run([dice(apply_to="counterfactuals")])] == ["1/1"]


@pytest.mark.parametrize(
    ("made", "message"),
    [("text", "must yield Variant"), (Variant(" "), "is empty"), (Variant("a", label="yse"), "not one of no, yes")],
)
def test_a_faulty_augmenter_is_named(made, message):
    class Faulty(Augmenter):
        def augment(self, example, rng):
            yield made

    with pytest.raises(CadconError, match=f'example 1, through the augmenter "Faulty".*{message}'):
        run([Faulty()])
