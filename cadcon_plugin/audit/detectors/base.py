"""The detector interface."""

from collections.abc import Iterable, Iterator, Mapping

from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.findings import Finding, StyleFinding
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.config.registry import Component


class Found:
    """The findings so far, with their verdicts. Each look is up to date with what the detector has yielded."""

    def __init__(self, by_term: Mapping[str, Finding]) -> None:
        self._by_term = by_term

    def __iter__(self) -> Iterator[Finding]:
        return iter(list(self._by_term.values()))

    def called(self, verdict: Verdict) -> list[Finding]:
        """Those with the verdict that stand somewhere in a text, as a style does not."""
        return [each for each in self if each.verdict == verdict and not isinstance(each, StyleFinding)]


class Detector(Component):
    """Looks for what may go with a label. Define `detect`, and list the detector in a config's `detectors`:

        @Detector.register("weekends")
        class Weekends(Detector):
            def detect(self, data, found):
                yield data.finding("Saturday", "Sunday")

    The audit measures and judges each finding, unless its term is found already or has no significant tie to a label.
    To have one of `found` judged again, yield a copy with other signals, made by `dataclasses.replace`.
    """

    kind = "detector"
    builtins = "cadcon_plugin.audit.detectors"

    def detect(self, data: AuditData, found: Found) -> Iterable[Finding]:
        raise NotImplementedError(f"{type(self).__name__} must define detect(data, found).")
