import json
import os
import shutil
import subprocess
import sys

from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "typos_plugin"


def test_the_example_installs_passes_its_checks_and_trains_from_another_folder(tmp_path, tiny):
    source, site, elsewhere = (tmp_path / name for name in ("source", "site", "elsewhere"))
    shutil.copytree(EXAMPLE, source)
    elsewhere.mkdir()
    for name in ("typos.jsonnet", "test_cadcon_typos.py"):
        shutil.copy(source / name, elsewhere)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(command, cwd=elsewhere, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    python("-m", "pip", "install", "--target", site, "--no-deps", "--no-build-isolation", "--no-index", source)
    shutil.rmtree(source)
    python("-c", "import test_cadcon_typos as tests; tests.test_typos()")
    overrides = {"model": {"model": {"backbone": tiny("bert")}}, "train_sample": 16, "trainer": {"epochs": 1}}
    python("-m", "cadcon_plugin", "train", "typos.jsonnet", "-s", "run", "-o", json.dumps(overrides))

    run = elsewhere / "run"
    assert json.loads((run / "run.json").read_text())["plugins"] == ["cadcon_typos"]
    assert json.loads((run / "metrics.json").read_text())["trained_on"]["other_variants"] > 8


def test_the_docs_show_the_example_as_it_is():
    assert (EXAMPLE / "cadcon_typos.py").read_text() in (ROOT / "docs" / "plugins.md").read_text()
