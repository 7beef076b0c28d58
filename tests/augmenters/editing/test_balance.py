from collections import Counter

import pytest

from cadcon_plugin import Example
from cadcon_plugin.augmenters.editing.balance import reject_lopsided
from cadcon_plugin.augmenters.rewriter import RewriteJob, RewriteOutcome
from cadcon_plugin.data.example import Variant


@pytest.mark.parametrize(
    ("made", "reason", "kept"),
    [
        ({"a": (18, 18), "b": (0, 27)}, "no_edit", {}),
        ({"a": (90, 90), "b": (9, 90)}, "wrong_label", {"a": 18, "b": 9}),
        ({"a": (60, 90), "b": (4, 10)}, "no_edit", {"a": 60, "b": 4}),
        ({"a": (10, 10), "b": (2, 10), "c": (0, 10)}, "no_edit", {"a": 2, "b": 2}),
        ({"a": (5, 10), "b": (5, 10), "c": (0, 10)}, "no_edit", {"a": 5, "b": 5}),
        ({"a": (18, 18), "b": (0, 27)}, "abusive_target", {"a": 18}),
        ({"a": (2, 2), "b": (0, 1)}, "no_edit", {"a": 2}),
    ],
)
def test_a_label_keeps_at_most_twice_the_share_of_the_others(made, reason, kept):
    outcomes = [
        RewriteOutcome(
            RewriteJob(Example(str(n), label=label), "", None),
            *((Variant("new"), None) if n < edited else (None, reason)),
            attempts=1,
        )
        for label, (edited, tried) in made.items()
        for n in range(tried)
    ]
    reject_lopsided(outcomes)
    assert Counter(each.job.example.label for each in outcomes if each.rewrite) == kept
