"""Training the candidates, and choosing among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.storage.run_files import is_finished
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.budget import Clock
from cadcon_plugin.workflows.hardening.choosing import Proving, Scores, gain, winner
from cadcon_plugin.workflows.hardening.editing import Edits
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.planning.recipes import RECOMMENDED, Recipe, cadcon
from cadcon_plugin.workflows.planning.remedies import Remedies

BASELINE = Recipe("baseline", "Plain fine-tuning on the texts as they are.", use_counterfactuals=False)
_LAST_LAYER_TRAINER = {"epochs": 1, "learning_rate": 1e-3}


@dataclass(frozen=True)
class Contestant:
    recipe: Recipe
    run: Run
    scores: Scores

    def to_json(self, baseline: "Contestant") -> dict[str, Any]:
        record = {"name": self.recipe.name, "about": self.recipe.about, "trained": True, "path": str(self.run.path)}
        for name in ("shortcut_free", "ordinary"):
            own, theirs = getattr(self.scores, name), getattr(baseline.scores, name)
            record[name] = {"macro_f1": float(own[0]), "gain": gain(own, theirs)._asdict()}
        return record | {"train_seconds": self.run.metrics["train_seconds"]}


class Contest:
    """`contestants` starts with the baseline, and `passed_over` says why each other recipe was not trained."""

    def __init__(
        self,
        baseline: Run,
        data: Datasets,
        remedies: Remedies,
        folder: HardenFolder,
        clock: Clock,
        edits: Edits | None = None,
    ) -> None:
        self.data = data
        self.remedies = remedies
        self.folder = folder
        self.clock = clock
        self.edits = edits
        self.proving = Proving(data, remedies, baseline.config["seed"], edits.validation if edits else ())
        self.baseline = Contestant(BASELINE, baseline, self.proving.score(baseline.model))
        self.contestants = [self.baseline]
        self.passed_over = [(edits.recipe, edits.why_not)] if edits and edits.why_not else []

    @property
    def best(self) -> Contestant:
        return self.contestants[winner([each.scores for each in self.contestants])]

    def run(self, base: Mapping[str, Any]) -> None:
        rewrites = count_rewrites(self.data.train)
        with_rewrites = [RECOMMENDED, cadcon(len(self.data.train))] if rewrites else []
        dealing = [replace(each, augmenters=[*self.remedies.deal(), *each.augmenters]) for each in with_rewrites]
        remedies = [replace(each, use_counterfactuals=bool(rewrites)) for each in self.remedies.recipes()]
        to_score = sum(map(len, self.data.tests.values())) + 6 * len(self.data.validation)
        recipes = dealing + remedies[: 1 if rewrites else None]
        if self.edits and not self.edits.why_not:
            edit, *others = self.edits.recipe.augmenters
            recipes.insert(2, replace(self.edits.recipe, augmenters=[edit, *self.remedies.deal(), *others]))
        for recipe in recipes:
            path = self.folder.candidates / recipe.name
            texts = self.edits.expected if self.edits and recipe.name == self.edits.recipe.name else rewrites
            if recipe in remedies[2:] and self.best is not self.baseline:
                self.passed_over.append((recipe, "another had beaten the plain model already"))
            elif is_finished(path) or self.clock.has_time_for(recipe, self.baseline.run.metrics, texts, to_score):
                messages.say(f"\nTraining the candidate {recipe.name}.")
                run = self.folder.train(self._config(base, recipe), path, may_replace=True)
                self.contestants.append(Contestant(recipe, run, self.proving.score(run.model)))
                scores = (each.scores.shortcut_free[0] for each in (self.contestants[-1], self.baseline))
                messages.say("Where shortcuts give no help it scores {:.1%}, and the baseline {:.1%}.".format(*scores))
            else:
                self.passed_over.append((recipe, "it would not have ended within --minutes"))
                messages.warn(f"The candidate {recipe.name} is left out, because it would not end within --minutes.")
            self._free_the_losers()

    def _free_the_losers(self) -> None:
        for each in self.contestants[1:]:
            if each is not self.best:
                vars(each.run).pop("model", None)

    def _config(self, base: Mapping[str, Any], recipe: Recipe) -> dict[str, Any]:
        model, trainer = dict(base["model"]), dict(base["trainer"])
        if recipe.last_layer:
            model |= {"backbone": str(self.folder.baseline / "model"), "freeze_encoder": True}
            trainer |= _LAST_LAYER_TRAINER
        if recipe.wrap and "terms" in recipe.wrap:
            # The wrapper's own metric, which the shortcuts do not flatter, then chooses the epoch.
            trainer.pop("validation_metric", None)
        changes = {"model": recipe.wrapped(model), "trainer": trainer, "augmenters": recipe.augmenters}
        return {**base, **changes, "test_sets": {}, "use_counterfactuals": recipe.use_counterfactuals}
