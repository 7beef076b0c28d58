"""Deciding what `cadcon init` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cadcon_plugin.audit.audit import Audit
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import has_tags
from cadcon_plugin.workflows.planning.data import StartingData
from cadcon_plugin.workflows.planning.plan import TrainingPlan, is_lopsided, make_plan
from cadcon_plugin.workflows.planning.recipes import JTT, PLAIN, SUPCON, Recipe, recommend, to_compare
from cadcon_plugin.workflows.planning.remedies import Remedies

SEEDS = [1, 2, 3]
_ENOUGH_REWRITES = 30


@dataclass(frozen=True)
class Proposal:
    data: StartingData
    plan: TrainingPlan
    recipe: Recipe
    compared: list[Recipe]
    lopsided: bool
    metric: str | None
    held_out_texts: tuple[int, int]
    """Those of validation, and those of all the test sets."""

    def trainer(self) -> dict[str, Any]:
        """From a random head, a few epochs teach only the commonest tags."""
        return self.plan.trainer(self.metric) | ({"fit_head": True} if has_tags(self.data.train.examples) else {})

    def seconds(self, recipe: Recipe) -> float:
        return self.plan.seconds(recipe, *self.held_out_texts)

    def sweep_seconds(self) -> float:
        return sum(self.plan.probe_seconds(each) + len(SEEDS) * self.seconds(each) for each in self.compared)


def propose(
    data: StartingData, backbone: str | None, max_length: int | None, epochs: int | None, sweep: bool
) -> Proposal:
    train, validation = data.split()
    rewrites, given = count_rewrites(train), count_rewrites(data.given.examples)
    if given and not rewrites:
        raise CadconError(
            f"None of the {given:,} rewrites of {data.given.path} is left among the "
            f"{counted(len(train), 'original')} to train on. Write more rewrites."
        )
    recipe = recommend(rewrites)
    plan = make_plan(train, recipe, backbone, max_length, epochs)
    if 0 < rewrites < len(train) / 10:
        messages.warn(
            f"Only {counted(rewrites, 'rewrite')} for {counted(len(train), 'original')} to train on: "
            "expect little difference from a plain classifier."
        )
    for name, test in data.tests.items():
        if 0 < (count := count_rewrites(test.source.examples)) < _ENOUGH_REWRITES:
            messages.warn(f'The test set "{name}" has only {counted(count, "rewrite")}: scores on them will be noise.')
    lopsided = not has_tags(train) and is_lopsided(train)
    metric = "balanced_accuracy" if lopsided and not count_rewrites(validation) else None
    tests = [example for test in data.tests.values() for example in test.source.examples]
    held_out = len(validation) + count_rewrites(validation), len(tests) + count_rewrites(tests)
    compared = to_compare(len(train)) if rewrites or not sweep else _without_rewrites(train)
    return Proposal(data, plan, recipe, compared, lopsided, metric, held_out)


def _without_rewrites(train: Sequence[Example]) -> list[Recipe]:
    """`init` downloads nothing, so the audit has no encoder, and goes by kinds and style."""
    remedies = Remedies.of(Audit().run(train, Hints(encoder=NO_ENCODER)).findings)
    if not remedies.terms:
        messages.note(
            "No shortcut shows by its kind or style, so the sweep has only methods that need no terms. `cadcon audit` "
            'also judges words by their meaning: give its shortcuts to "deal" or "product_of_experts".'
        )
    return [PLAIN, SUPCON, JTT, *remedies.recipes()]
