"""The top level of a config for harden."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from cadcon_plugin.audit.audit import Audit
from cadcon_plugin.audit.detectors.base import Detector
from cadcon_plugin.audit.policy import VerdictPolicy
from cadcon_plugin.blending.learner import Priors
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.loading import ConfigSource, Overrides, load_config, shipped_dir
from cadcon_plugin.config.types import CountFromZero, Fraction
from cadcon_plugin.encoder.model_terms import terms_of
from cadcon_plugin.sweeps.config import RayCluster
from cadcon_plugin.workflows.hardening.candidates.base import Candidate
from cadcon_plugin.workflows.hardening.selectors import Selector
from cadcon_plugin.workflows.planning.plan import Schedule


class HardenConfig(Configurable):
    """harden.jsonnet has the defaults, and says what each key is for."""

    _title = "a config for harden"

    def __init__(
        self,
        detectors: Sequence[Detector],
        verdict_policy: VerdictPolicy,
        worth_treating: Fraction,
        schedule: Schedule,
        model: Mapping[str, Any],
        trainer: Mapping[str, Any],
        candidates: Sequence[Candidate],
        priors: Priors,
        selector: Selector | None,
        workers: CountFromZero,
        ray: RayCluster | None,
    ) -> None:
        self.audit = Audit(detectors, verdict_policy)
        self.worth_treating = worth_treating
        self.schedule = schedule
        self.model = model
        self.trainer = trainer
        self.candidates = candidates
        self.priors = priors
        self.selector = selector
        self.workers = workers
        self.ray = ray

    @property
    def has_workers(self) -> bool:
        return bool(self.workers or self.ray)

    def laid_over(self, plain: Mapping[str, Any]) -> dict[str, Any]:
        """`plain` with this config's model and trainer. A temperature would move the probabilities off a threshold."""
        model, trainer = {**plain["model"], **self.model}, {**plain["trainer"], **self.trainer}
        if model.get("threshold") is not None:
            trainer.pop("calibrate", None)
        return {**plain, "model": model, "trainer": trainer}

    def leave_out_restricted(self) -> None:
        """The candidates whose model has an author who states limits on its use."""
        backbones = [getattr(each, "backbone", None) for each in self.candidates]
        pairs = zip(self.candidates, backbones, strict=True)
        self.candidates = [each for each, name in pairs if not (name and terms_of(name).limits)]

    @classmethod
    def load(cls, changes: Mapping[str, Any], name: str = "config") -> Self:
        """A key that `changes` leaves out keeps its default."""
        return cls.from_config(_defaults() | dict(changes), name)


def _defaults() -> dict[str, Any]:
    return load_config(shipped_dir() / "harden.jsonnet")


def read_changes(source: ConfigSource | None, overrides: Overrides) -> dict[str, Any]:
    """The keys in which a config and its overrides differ from the defaults. A folder remembers these."""
    defaults = _defaults()
    given = load_config(defaults | ({} if source is None else load_config(source)), overrides)
    return {key: value for key, value in given.items() if key not in defaults or value != defaults[key]}
