"""The evidence: harden.json, and the report page with its opening in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cadcon_plugin.audit.reliance import measure_reliance
from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.console.errors import counted, shorten
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.page import as_html
from cadcon_plugin.reports.results import MethodResult, Results, RunResult
from cadcon_plugin.reports.sweep_folder import RELIANCE
from cadcon_plugin.storage.files import write_json, write_text
from cadcon_plugin.text.terms import CLASSES, OR, STYLE
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.contest import Contest, Contestant
from cadcon_plugin.workflows.hardening.folder import FORMAT_VERSION, PAGE, SUMMARY

_RELIANCE_TERMS, _RELIANCE_ROWS = 5, 50
_IN_WORDS = {STYLE: "the style of writing", "(urls)": "links"}


@dataclass(frozen=True, eq=False)
class _WithValidation(RunResult):
    """A run, with what was measured after it was trained."""

    sets: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)

    def predictions(self, test_set: str) -> list[dict[str, Any]] | None:
        return self.sets.get(test_set) or super().predictions(test_set)

    def optional(self, name: str) -> Any:
        return self.files.get(name) or super().optional(name)


def write_evidence(run: Run, contest: Contest, suspects: Sequence[Shortcut], source: str) -> None:
    chosen, baseline = contest.best, contest.baseline
    treated = sorted(
        (each for each in suspects if each.term in contest.remedies.terms), key=lambda each: -each.strength
    )
    probed = [each for each in treated if each.term != STYLE][:_RELIANCE_TERMS]
    methods = [_method("plain", baseline.run, baseline, probed, contest)]
    if chosen is not baseline:
        methods.append(_method("hardened", run, chosen, probed, contest))
    comparison = Comparison(Results(methods, "plain"), metric="macro_f1")
    # A mean would mix the rows that made the choice with those that test it.
    comparison.columns = [column for column in comparison.columns if not column.is_mean]
    summary = {
        "format_version": FORMAT_VERSION,
        "chosen": chosen.recipe.name,
        "candidates": [each.to_json(baseline) for each in contest.contestants]
        + [
            {"name": each.name, "about": each.about, "trained": False, "why_not": why}
            for each, why in contest.passed_over
        ],
        "shortcuts": [{key: getattr(each, key) for key in ("term", "label", "verdict", "reason")} for each in suspects],
        "dealt": contest.remedies.dealt,
        "balanced": contest.remedies.balanced,
        "tests": _tests(comparison, list(contest.data.tests)),
        "rows": {"train": len(contest.data.train), "validation": len(contest.data.validation)},
    }
    facts = summary | {
        "suspects": suspects,
        "treated": treated,
        "source": source,
        "edited": contest.proving.edits,
        "folder": run.path,
        "counted": counted,
    }
    opening = load_template(__package__, "opening.jinja", in_words=_in_words).render(facts)
    summary["summary"] = facts["opening"] = [" ".join(part.split()) for part in opening.split("\n\n") if part.strip()]
    write_text(run.path / PAGE, as_html(comparison, source, facts), errors="replace")
    write_json(run.path / SUMMARY, summary | {"seconds": contest.clock.elapsed})


def _method(name: str, run: Run, contestant: Contestant, probed: Sequence[Shortcut], contest: Contest) -> MethodResult:
    """A test set whose name is taken keeps it, and the validation data's score stays in harden.json."""
    evaluations = {key: each for key, each in contestant.scores.evaluations.items() if key not in contest.data.tests}
    metrics = run.metrics | {"test": {key: each.metrics for key, each in evaluations.items()} | run.metrics["test"]}
    reliance = measure_reliance(contestant.run.model, contest.data.validation, probed, _RELIANCE_ROWS)
    sets = {key: list(each.records()) for key, each in evaluations.items()}
    return MethodResult(
        name, [_WithValidation(run.path, run.config, metrics, sets, {RELIANCE: {"shortcuts": reliance}})]
    )


def _tests(comparison: Comparison, names: Sequence[str]) -> dict[str, Any]:
    """Macro F1 on each test set, and on its rewrites if it has any."""
    tests = {}
    for column in comparison.columns:
        score = column.scores[0]
        if score.test_set in names and score.part != "pair":
            before, after = (score.of(method.runs[0]) for method in (comparison.baseline, comparison.methods[-1]))
            difference = comparison.difference(comparison.methods[-1], column)
            gain = None
            if difference and difference.interval:
                gain = dict(zip(("value", "low", "high"), (difference.value, *difference.interval), strict=True))
            name = score.test_set if score.part == "original" else f"the rewrites of {score.test_set}"
            tests[name] = {"n": comparison.size(score), "baseline": before, "chosen": after, "gain": gain}
    return tests


def _in_words(suspects: Sequence[Shortcut], most: int = 4) -> str:
    terms = list(dict.fromkeys(each.term for each in suspects))
    names = [_IN_WORDS.get(term) or (term.strip("()") if term in CLASSES else _quoted(term)) for term in terms[:most]]
    names += [f"{len(terms) - most} more"] if len(terms) > most else []
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _quoted(term: str) -> str:
    return f"words like “{term.partition(OR)[0]}”" if OR in term else f"“{shorten(term, 40)}”"
