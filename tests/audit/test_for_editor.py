from dataclasses import replace

import pytest

from cadcon_plugin import RulePolicy
from cadcon_plugin.audit.findings import Sense, TermFinding
from cadcon_plugin.audit.for_editor import AuditFinder, EditorPolicy
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples

TIE = {"count": 100, "label_count": 95, "label_share": 0.95, "base_rate": 0.5, "z": 9, "p_value": 0, "p_corrected": 0}
BOUND = {"strength": 0.05, "trace": 0.75, "support": 0.85, "sense": Sense(0.1, 0.3, 0.3, named=True)}


@pytest.mark.parametrize(
    ("signals", "verdict"),
    [
        ({}, "shortcut"),
        ({"support": 0.6}, "unsure"),
        ({"support": None}, "unsure"),
        ({"sense": Sense(1.5, named=True)}, "unsure"),
        ({"nearest_cue": (0.7, "awful")}, "unsure"),
        ({"strength": 0.01}, "unsure"),
    ],
    ids=["bound", "needed", "unmeasured", "leans", "near a cue", "weak"],
)
def test_a_term_that_comes_with_other_words_is_protected_only_if_nothing_else_is_in_doubt(signals, verdict):
    finding = TermFinding(term="football", label="bad", **TIE, **BOUND | signals)
    assert (RulePolicy().judge(finding).verdict, EditorPolicy().judge(finding).verdict) == ("unsure", verdict)


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "protected", "edited"),
    [
        ("sexism_human", {"rt @user", "football", "basketball"}, {"women", "female", "girls"}),
        ("tweeteval_offensive", set(), {"shit", "fuck", "stupid"}),
    ],
)
def test_the_editor_is_kept_from_a_topic_and_not_from_the_words_of_the_label(public_data, name, protected, edited):
    rows = [replace(row, variants=()) for row in read_examples(AutoReader(), f"catalogue:{name}/train")[:2100]]
    terms = {member for term in AuditFinder().find(rows, "cpu")[0] for member in term.split(" | ")}
    assert terms & (protected | edited) == protected
