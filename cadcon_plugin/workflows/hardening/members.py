"""Training the baseline and the candidates' recipes: the frozen ones first, and all within the user's time."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.lessons import LEARNT_TEXTS
from cadcon_plugin.console import messages
from cadcon_plugin.reports.validation_scores import ValidationScorer
from cadcon_plugin.sweeps.side_by_side import train_side_by_side
from cadcon_plugin.training.deadline import OutOfTime, within
from cadcon_plugin.training.rehearsal import seconds_a_text
from cadcon_plugin.training.reuse import has_run
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.job import Job
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.planning.budget import TOO_SLOW, Forecast, baseline_settings
from cadcon_plugin.workflows.planning.plan import duration, make_plan
from cadcon_plugin.workflows.planning.recipes import PLAIN, Recipe

BASELINE = Recipe("baseline", "Plain fine-tuning on the texts as they are.", use_counterfactuals=False)
DESCRIBED = replace(BASELINE, about="A text gets the label whose description is nearest in meaning.")


class Members:
    """`recipes` are trained only when `trials` is called, so that their time can be planned together.

    `job` then has the baseline's config after any cut for --minutes.
    """

    def __init__(self, job: Job, scorer: ValidationScorer) -> None:
        self.job = job
        self.scorer = scorer
        self.baseline = BASELINE if job.has_file else DESCRIBED
        self.recipes = [self.baseline]
        self._trials: dict[str, Trial] = {}
        self._forecast: Forecast | None = None

    def trials(self) -> list[Trial]:
        """In the order of `recipes`, less those that are left out."""
        with messages.one_bar(self._plan(self._waiting())):
            if self.job.settings.has_workers:
                self._train_on_workers()
            for recipe in sorted(self._waiting(), key=lambda each: each.fine_tunes):
                self._train(recipe)
        return [self._trials[each.name] for each in self.recipes if each.name in self._trials]

    def _waiting(self) -> list[Recipe]:
        return [each for each in self.recipes if not each.why_not and each.name not in self._trials]

    def _plan(self, waiting: Sequence[Recipe]) -> float | None:
        """Time the first steps, cut the work to the time that is left, and announce the seconds that it will take."""
        job = self.job
        unfinished = self._unfinished(waiting)
        if not (unfinished and job.config["trainer"]["epochs"] and job.folder.keeps_report):
            return None
        if self._forecast is None:
            self._forecast = whole = self._measure()
            if job.is_new:
                self._forecast = whole.within(job.clock, unfinished[1:], job.epochs_are_named)
            if self._forecast.plan is not whole.plan:
                cut = baseline_settings(self._forecast.plan, job.data.train, job.settings.schedule, job.device)
                self.job = replace(job, config=job.config | job.settings.laid_over(cut))
        seconds = self._forecast.seconds(unfinished, [each for each in waiting if each not in unfinished])
        words = f"about {max(10, round(seconds, -1)):.0f} seconds" if seconds < 115 else duration(seconds)
        messages.say(f"The rest should take {words}. If it is stopped, --recover goes on.")
        return seconds

    def _measure(self) -> Forecast:
        job = self.job
        model, trainer = job.config["model"], job.config["trainer"]
        plan = make_plan(
            job.data.train, PLAIN, model["backbone"], model["max_length"], trainer["epochs"], job.device, smallest=True
        )
        plan = replace(plan, originals=job.originals)
        held_out = len(job.data.validation)
        # The report edits validation rows to see how much each model relies on the shortcuts.
        scored = held_out * (len(self.scorer.sets) + 2 * bool(self.scorer.views))
        read = scored + min(len(job.data.target), LEARNT_TEXTS) + job.test_texts
        rate = seconds_a_text(job.config, job.data.train)
        return Forecast(plan, rate, held_out, read, bool(trainer.get("fit_head")), job.clock.loading)

    def _train(self, recipe: Recipe) -> None:
        job = self.job
        run = self._train_baseline() if recipe is self.baseline else self._train_in_time(recipe)
        if run is None:
            messages.warn(f"The candidate {recipe.name} is left out, because it would not end within --minutes.")
            self.recipes[self.recipes.index(recipe)] = replace(recipe, why_not=TOO_SLOW)
            return
        if self._forecast and not self._trials and recipe is not self.baseline:
            command = shlex.join(["cadcon", "predict", str(run.path), "FILE"])
            messages.say(f"A first model is ready, for use while the others train: {command}")
        member = job.member(run)
        self._trials[recipe.name] = Trial(recipe, run, self.scorer.score(member))
        if job.data.target:
            # Now, while its weights are loaded.
            member.opinion(job.data.target[:LEARNT_TEXTS])

    def _train_baseline(self) -> Run:
        messages.say("\nThe baseline.")
        run = self.job.train(self._config(self.baseline), self.job.folder.baseline)
        if self._forecast and self.job.is_new:
            self._forecast = self._forecast.timed_by(run.metrics["train_seconds"])
        return run

    def _train_in_time(self, recipe: Recipe) -> Run | None:
        """The forecast knows only what a recipe's settings show, so the training also has a deadline."""
        if not self._has_time_for(recipe):
            return None
        messages.say(f"\nThe candidate {recipe.name}.")
        left = self.job.clock.left
        reserved = self._forecast.seconds([], [recipe]) if self._forecast else 0
        try:
            with within(left - reserved if left else None):
                return self.job.train(self._config(recipe), self._path(recipe))
        except OutOfTime:
            return None

    def _has_time_for(self, recipe: Recipe) -> bool:
        if not (self.job.clock.limit and self._forecast) or self._is_finished(recipe):
            return True
        owed = [recipe] if self.baseline.name in self._trials else [recipe, *self._unfinished([self.baseline])]
        return self.job.clock.has_time_for(self._forecast.seconds(owed))

    def _train_on_workers(self) -> None:
        if self.baseline in self._waiting():
            self._train(self.baseline)
        configs = {each.name: self._config(each) for each in self._waiting() if self._has_time_for(each)}
        folder, settings = self.job.folder, self.job.settings
        train_side_by_side(configs, folder.candidates, folder.baseline, settings.workers, settings.ray)

    def _unfinished(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        """A finished run may be of other data, if the baseline is planned afresh."""
        return [each for each in recipes if self.job.is_new or not self._is_finished(each)]

    def _is_finished(self, recipe: Recipe) -> bool:
        return has_run(self._path(recipe), self._config(recipe))

    def _path(self, recipe: Recipe) -> Path:
        return self.job.folder.baseline if recipe is self.baseline else self.job.folder.candidates / recipe.name

    def _config(self, recipe: Recipe) -> dict[str, Any]:
        job = self.job
        if recipe is self.baseline:
            return {"use_counterfactuals": False} | job.config
        if recipe.steps:
            epochs = recipe.epochs(job.config["trainer"]["epochs"], job.originals)
            recipe = replace(recipe, trainer={**recipe.trainer, "epochs": epochs})
        learns = recipe.learns_target and job.data.target
        target = job.folder.keep_texts(job.data.target) if learns else None
        return recipe.config(job.config | {"target_data_path": target})
