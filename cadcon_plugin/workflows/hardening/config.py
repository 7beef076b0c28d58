"""The top level of a config for harden."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from cadcon_plugin.audit.audit import Audit
from cadcon_plugin.audit.detectors.base import Detector
from cadcon_plugin.audit.policy import VerdictPolicy
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.loading import ConfigSource, Overrides, load_config, shipped_dir
from cadcon_plugin.config.types import CountFromZero, Fraction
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
        selector: Selector,
        workers: CountFromZero,
        ray: RayCluster | None,
    ) -> None:
        self.audit = Audit(detectors, verdict_policy)
        self.worth_treating = worth_treating
        self.schedule = schedule
        self.model = model
        self.trainer = trainer
        self.candidates = candidates
        self.selector = selector
        self.workers = workers
        self.ray = ray

    def laid_over(self, plain: Mapping[str, Any]) -> dict[str, Any]:
        """`plain` with this config's model and trainer. A temperature would move the probabilities off a threshold."""
        model, trainer = {**plain["model"], **self.model}, {**plain["trainer"], **self.trainer}
        if model.get("threshold") is not None:
            trainer.pop("calibrate", None)
        return {**plain, "model": model, "trainer": trainer}

    @classmethod
    def load(cls, source: ConfigSource | None, overrides: Overrides) -> Self:
        """A key that `source` leaves out keeps its default."""
        given = load_config(shipped_dir() / "harden.jsonnet") | ({} if source is None else load_config(source))
        name = "config" if source is None or isinstance(source, Mapping) else str(source)
        return cls.from_config(load_config(given, overrides), name)
