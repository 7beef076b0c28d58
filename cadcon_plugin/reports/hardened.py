"""harden.json in words, and as a page."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cadcon_plugin
from cadcon_plugin.console.errors import counted, shorten
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.text.terms import OR, Style, TermClass, parse_term, split_at_terms

Summary = Mapping[str, Any]
_MOST_LABELS_IN_A_MATRIX = 20
_OF_LABELS = ("accuracy", "baseline_accuracy", "gain")


def advice_in_words(summary: Summary, folder: Path) -> list[str]:
    """Paragraphs, each after its heading. They say what the page's first sections do."""
    return _paragraphs(_words(_facts(summary), folder).everything())


def as_html(summary: Summary, name: str, folder: Path) -> str:
    facts = _facts(summary)
    words, treated = _words(facts, folder), [*facts["dealt"], *facts["balanced"]]
    return load_template(__package__, "hardened.html", **_FILTERS).render(
        facts,
        name=name,
        version=cadcon_plugin.__version__,
        tone=words.tone,
        answer=_paragraphs(words.answer()),
        found=_paragraphs(words.found()),
        steps=_paragraphs(words.steps()),
        basis=" ".join(words.basis().split()) if facts["target"] else "",
        labellers=" ".join(words.labellers().split()),
        plain=words.plain,
        comparisons=words.comparisons,
        measures=words.measures,
        counted=counted,
        most_labels=_MOST_LABELS_IN_A_MATRIX,
        marked=lambda text: split_at_terms(text, treated),
    )


def _facts(summary: Summary) -> dict[str, Any]:
    """With what the templates would otherwise each work out."""
    target, against = summary["target"] or {}, summary["against"] or {}
    has_tags = "micro_f1" in target or "tags" in (summary["by_label"] or ())
    own, baseline, gain = ("micro_f1", "baseline_micro_f1", "micro_f1_gain") if has_tags else _OF_LABELS
    rival = against.get(gain) and {"name": against["run"], "own": against[own], "gain": against[gain]}
    return {
        **summary,
        "is_new": summary["advice"] != "keep_baseline",
        "has_tags": has_tags,
        "on_answers": {"own": target.get(own), "baseline": target.get(baseline), "gain": target.get(gain)},
        "rival": rival,
        "rejected_gain": summary["rejected"] and summary["rejected"][gain],
    }


def _words(facts: Summary, folder: Path) -> Any:
    names = {"folder": shlex.quote(str(folder)), "sheet": shlex.quote(str(folder / "to_label.csv")), "counted": counted}
    return load_template(__package__, "hardened.jinja", **_FILTERS).make_module({**facts, **names})


def _paragraphs(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]


def _in_words(findings: Sequence[Summary], most: int = 4) -> str:
    terms = list(dict.fromkeys(each["term"] for each in findings))
    names = [*map(_name, terms[:most]), *([f"{len(terms) - most} more"] if len(terms) > most else [])]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _name(spelling: str) -> str:
    match term := parse_term(spelling):
        case Style():
            return "the style of writing"
        case TermClass():
            return "markup" if term is TermClass.MARKUP else f"{term.noun}s"
    return f"words like “{term.partition(OR)[0]}”" if OR in term else f"“{shorten(term, 40)}”"


_FILTERS = {
    "in_words": _in_words,
    "answer": lambda answer: answer if isinstance(answer, str) else ", ".join(answer) or "no tag",
    "score": lambda share: f"{100 * share:.1f}",
    "percent": lambda share: f"{share:.0%}",
    "points": lambda share: f"{100 * share:+.1f}",
}
