import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from cadcon_plugin import Audit, CadconError, Hints
from cadcon_plugin.audit.corrections import read_corrections, write_verdicts
from tests.planted import reviews, tagged

FILE = Path("shortcuts.csv")


def audited(count=100, path=None, written=(), **flags):
    verdicts, reasons = read_corrections(path=path and str(path), written=written, **flags)
    return Audit().run(reviews(count, tagged), Hints(encoder="none", verdicts=verdicts, reasons=reasons)).findings


def publish(findings, written=()):
    write_verdicts(FILE, findings, written)
    return [each.to_json() for each in findings]


def rows(path=FILE):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(keepends=True)))


def save(edited, delimiter=",", encoding="utf-8"):
    with FILE.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in edited for key in row)), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(edited)


def edit(term, **cells):
    save([row | cells if row["term"] == term else row for row in rows()])


def row_of(term):
    return next(row for row in rows() if row["term"] == term)


def test_terms_read_back():
    terms = ["@user", "=", "-", "'m", "n't wait", "a | b", "(style)", ",", "<br/>"]
    one = audited()[0]
    publish([replace(one, term=term) for term in terms])
    assert read_corrections(path=str(FILE)).verdicts == dict.fromkeys(terms, "shortcut")


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-16")])
def test_the_users_columns_and_rows_stay(delimiter, encoding):
    written = publish(audited())
    edited = [{"Who": ""} | row | {"notes": "ask Zoë" * (row["term"] == "#xq")} for row in reversed(rows())]
    edited += [{"term": "Nowhere", "verdict": "cue", "Who": "me"}, {"notes": "checked in May"}]
    save(edited, delimiter, encoding)
    for _ in range(2):
        written = publish(audited(path=FILE, written=written), written)
        assert list(rows()[0]) == ["Who", "term", "label", "verdict", "reason", "notes"]
        assert [(row["term"], row["notes"]) for row in rows() if row["notes"]] == [
            ("#xq", "ask Zoë"),
            ("", "checked in May"),
        ]
        assert (row_of("Nowhere")["verdict"], row_of("Nowhere")["Who"], len(rows())) == ("cue", "me", len(edited))


def test_a_row_of_ours_goes_with_its_finding_unless_the_user_wrote_in_it():
    findings = audited()
    written = publish(findings)
    noted, corrected, explained = (each.term for each in findings[-3:])
    edit(noted, notes="look")
    edit(corrected, verdict="shortcut")
    edit(explained, reason="mine")
    publish(findings[:1], written)
    assert [row["term"] for row in rows()] == [findings[0].term, noted, corrected, explained]


def test_a_correction_that_the_audit_was_not_given_stays_and_a_flag_outranks_it():
    written = publish(audited())
    edit("#xq", verdict="unsure", reason="our campaign")
    write_verdicts(Path("new.csv"), audited(), written, existing=FILE)
    [row] = (row for row in rows(Path("new.csv")) if row["term"] == "#xq")
    assert (row["verdict"], row["reason"].partition(" Your reason: ")[2]) == ("unsure", "our campaign")
    publish(audited(path=FILE, written=written, cues=["#xq"]), written)
    assert (row_of("#xq")["verdict"], row_of("#xq")["reason"].partition(" Your reason: ")[2]) == ("cue", "our campaign")


@pytest.mark.parametrize("record", ["given", "beside", "lost"])
@pytest.mark.parametrize(
    ("verdict", "cell"), [("cue", "{own}"), ("cue", "{ours} {own}"), ("shortcut", "{own}\n{ours}")]
)
def test_the_users_own_reason_is_kept_however_often_the_file_comes_back(record, verdict, cell):
    own = "It is a name we use. 5% of posts have it."
    # With a record, the file's own figures may be out of date.
    written = publish(audited(100 if record == "lost" else 80))
    edit("#xq", verdict=verdict, reason=cell.format(own=own, ours=row_of("#xq")["reason"]))
    for _ in range(2):
        if record == "beside":
            Path("harden.json").write_text(json.dumps({"shortcuts": written}))
        known = written if record == "given" else ()
        findings = audited(path=FILE, written=known)
        written = publish(findings, known)
        assert [(each.term, each.user_reason) for each in findings if each.user_reason] == [("#xq", own)]
        assert [each.term for each in findings if each.overruled] == ["#xq"] * (verdict == "cue")
        assert [row["reason"].partition(" Your reason: ")[2] for row in rows() if "Your" in row["reason"]] == [own]


def test_a_corrected_file_as_a_spreadsheet_saves_it():
    FILE.write_bytes("Term;Verdict\r\nCafé;Cue \r\n;\r\nb;\r\n@user;SHORTCUT\r\n".encode("utf-16"))
    assert read_corrections(cues=["@user"], path=str(FILE)).verdicts == {"café": "cue", "@user": "cue"}
    FILE.write_text("term,verdict\na,shortcat\n")
    with pytest.raises(CadconError, match='row 2: the verdict "shortcat" .* Did you mean "shortcut"'):
        read_corrections(path=str(FILE))
    with pytest.raises(CadconError, match="both shortcut and cue"):
        read_corrections(["a"], ["A"])
