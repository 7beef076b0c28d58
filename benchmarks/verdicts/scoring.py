"""Which verdicts are right, and the table of them."""

from benchmarks.tables import markdown_table
from benchmarks.verdicts.cases import CLEAN, FEW, KINDS, LEAD_INS
from cadcon_plugin.text.terms import OR, Style, TermClass, occurrences

COVERED = 0.8


def _rows_of(term, case):
    """The planted rows that the term stands for. No row, unless most of its spellings are of the plant."""
    if isinstance(term, Style | TermClass):
        own = {"style": Style.STYLE, "name": TermClass.NAMES, "names": TermClass.NAMES}.get(case.kind)
        return set(case.rows) if term is (TermClass.of(case.plants[0]) if case.kind == "tag" else own) else set()
    members = term.split(OR)
    parts = [
        member
        for member in members
        if any(occurrences(f"{plant}.", member) or occurrences(member, plant.lower()) for plant in case.plants)
    ]
    if case.kind == "style" or 2 * len(parts) <= len(members):
        return set()
    return {row for row in case.rows if occurrences(case.examples[row].text, term)}


def scored(case, findings):
    """The word before a planted name is planted too, so it counts for nothing either way."""
    ignored = LEAD_INS if case.kind in ("name", "names") else ()
    called = [each.term for each in findings if each.verdict == "shortcut" and each.term not in ignored]
    covered = {str(term): _rows_of(term, case) for term in called}
    return {
        "base": case.base,
        "kind": case.kind,
        "right": [term for term, rows in covered.items() if rows],
        "wrong": [term for term, rows in covered.items() if not rows],
        "found": len(set().union(*covered.values())) >= COVERED * len(case.rows) if case.rows else None,
    }


def table(records):
    def row(name, own):
        right, wrong = (sum(len(each[key]) for each in own) for key in ("right", "wrong"))
        planted = [each["found"] for each in own if each["found"] is not None]
        precision = f"{right / (right + wrong):.0%}" if planted and right + wrong else "-"
        recall = f"{sum(planted) / len(planted):.0%}" if planted else "-"
        return [name, len(own), right, wrong, precision, recall]

    rows = [row(kind, [each for each in records if each["kind"] == kind]) for kind in (CLEAN, FEW, *KINDS)]
    header = ["Planted", "Sets", "Right", "Wrong", "Precision", "Recall"]
    return markdown_table(header, [*rows, row("all", records)], right=header[1:])
