import os
import shutil
from pathlib import Path

import pytest

from cadcon_plugin.reports.changes import find_changes
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.report import Report
from cadcon_plugin.reports.results import read_results
from cadcon_plugin.storage.files import read_json, write_json
from tests.browser import find_browser, open_page
from tests.reports.made_up_runs import write_manifest, write_method, write_run

HOSTILE = "</div><script>document.title='taken'</script><img src=x onerror=alert(1)> {{ 7*7 }} $\\frac$ &amp; \"漢"
LABELS = ("<i>bad", "good</table>")
TERM = "<script>"


def write_reliance(method, flips):
    edit = {"n": 4, "flips": flips, "flip_rate": flips / 4}
    shortcut = {"term": TERM, "label": LABELS[0], "field": "text", "removed": edit, "planted": edit}
    write_json(Path("runs", method, "seed-1/reliance.json"), {"shortcuts": [shortcut]})


def test_in_a_browser_the_plots_show_and_hostile_text_stays_text(cadcon):
    if not find_browser():
        (pytest.fail if os.environ.get("CADCON_REQUIRE_DATA") else pytest.skip)("needs chromium and chromedriver")
    write_manifest({"plain": ["a"], HOSTILE: ["b"]})
    for method, answers, flips in (("a", "1100/0011", 3), ("b", "0111/1111", 1)):
        write_method(method, {"t": answers}, text=f"{TERM} {HOSTILE}", labels=LABELS)
        write_reliance(method, flips)
    tni = {"type": "tni", "threshold": 0.01, "falls": {"ADJ": 0.2, "DET": 0}}
    write_json(Path("runs/b/seed-1/augmenters.json"), [tni])
    assert cadcon("report", "runs", "--output", "page.html").status == 0

    with open_page(Path("page.html")) as browser:

        def each(selector, value="element.textContent"):
            code = f"return [...document.querySelectorAll(arguments[0])].map(element => {value})"
            return browser.execute_script(code, selector)

        assert browser.title == "runs · cadcon report"
        assert each("script, i, [onerror], [href], [src]:not([src^='data:'])") == []
        assert each("img", "element.naturalWidth > 0") == [True] * 4
        assert each(".card h3") == ["plain", HOSTILE]
        assert each(".card .score") == ["50.0", "87.5"]
        assert each(".scores tbody tr:last-child td") == [HOSTILE, "1", "75.0", "100.0", "75.0", "87.5"]
        assert each(".reliance tbody tr:first-child td") == [TERM, LABELS[0], "removed", "4", "75.0", "25.0"]
        assert each(".changes > div:last-child .quote") == [f"{TERM} {HOSTILE} 0"]
        assert each(".changes > div:last-child mark") == [TERM] * 2
        assert browser.execute_script("return document.body.scrollWidth <= window.innerWidth")
        assert browser.get_log("browser") == []


def test_fixed_and_broken_go_by_most_of_the_seeds():
    write_method("a", {"t": "0011"}, {"t": "0011"}, {"t": "1001"})
    write_method("b", {"t": "1001"}, {"t": "1101"}, {"t": "1000"})
    (changes,) = find_changes(Comparison(read_results([Path("runs")])))
    assert [(change.text.text, change.mistake) for change in changes.fixed] == [("text 0", "good")]
    assert [change.text.text for change in changes.broken] == ["text 2"]
    assert changes.compared == 4


def test_a_page_needs_only_a_config_and_metrics():
    write_method("a", {"t": "10"})
    shutil.rmtree("runs/a/seed-1/predictions")
    Path("runs/a/seed-1/log.jsonl").unlink()
    page = Report("runs").render("html")
    assert (page.count("<img"), page.count("<table")) == (1, 2)
    assert page == Report("runs").render("html")


def test_a_sweep_measures_reliance_before_it_deletes_the_models(cadcon, sweep_file, config):
    for path in (config["train_data_path"], config["test_sets"]["test"]["path"]):
        header, *rows = Path(path).read_text().splitlines()
        rows = [
            "western " + row.replace("positive,", "positive,western ") if "positive" in row else row for row in rows
        ]
        Path(path).write_text("\n".join([header, *rows]))
    methods = [{"name": "plain", "overrides": {"use_counterfactuals": False}}, {"name": "rewrites"}]
    result = cadcon("sweep", sweep_file(methods=methods, seeds=[1], shortcuts=1, keep_models=False), "-s", "out")
    assert result.status == 0, result.err
    for method in ("plain", "rewrites"):
        (measured,) = read_json(Path("out", method, "seed-1/reliance.json"))["shortcuts"]
        assert (measured["term"], measured["removed"]["n"], measured["planted"]["n"]) == ("western", 4, 4)
        assert not Path("out", method, "seed-1/model").exists()
    assert "| western | positive | planted | 4 |" in cadcon("report", "out", "--format", "markdown").out
    assert Report("out").render("html").count("<img") == 3


def test_kept_slices_show_as_text_even_with_no_test_set():
    folder = write_run("run", {})
    scores = {"n": 4, "accuracy": 0.25, "interval": [0.05, 0.7]}
    write_json(folder / "slices.json", {"format_version": 1, "sets": {"a.csv": {"kind": {"<b>": scores}}}})
    page = Report("run").render("html")
    assert "&lt;b&gt;" in page
    assert "25.0</span> <small>[5.0, 70.0]" in page
