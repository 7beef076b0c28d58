"""Keeping the editor's traces from becoming a shortcut of their own."""

from collections import defaultdict
from collections.abc import Sequence

from cadcon_plugin.augmenters.rewriter import RewriteOutcome
from cadcon_plugin.storage.files import digest

_MOST_RATIO = 2
_TELLING_TRIES = 5


def reject_lopsided(outcomes: Sequence[RewriteOutcome]) -> None:
    """No label keeps edits for over twice the share of its texts that the other labels do together.

    Were only the negative texts rewritten, whatever reads as edited would be positive. Texts that were never meant to
    be edited do not count.
    """
    tried: defaultdict[str | None, list[RewriteOutcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.attempts and outcome.reason not in ("abusive_target", "long_text"):
            tried[outcome.job.example.label].append(outcome)
    kept = {label: [each for each in own if each.rewrite] for label, own in tried.items()}
    all_tried, all_kept = (sum(map(len, each.values())) for each in (tried, kept))
    for label, own in kept.items():
        if (others := all_tried - len(tried[label])) >= _TELLING_TRIES:
            allowed = -(-_MOST_RATIO * (all_kept - len(own)) * len(tried[label]) // others)
            for outcome in sorted(own, key=lambda each: digest(each.job.example.text))[allowed:]:
                outcome.reject("lopsided")
