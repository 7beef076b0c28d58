import pytest

from benchmarks.seven_shifts.kept import kept
from benchmarks.seven_shifts.tables import PAGES, TABLES, macro_f1, with_current_tables


def test_macro_f1_worked_out_by_hand():
    assert macro_f1({"gold": "aaab", "guessed": "aabb"}) == pytest.approx(100 * (4 / 5 + 2 / 3) / 2)


def test_the_pages_show_the_kept_runs():
    pages = [page.read_text(encoding="utf-8") for page in PAGES]
    assert all(f"<!-- {name} -->" in "".join(pages) for name in TABLES)
    assert [with_current_tables(page, kept()) for page in pages] == pages


def test_every_method_was_scored_on_the_same_rows():
    assert len({(task, run["gold"]) for (task, _, _), run in kept().items()}) == 7
