import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import ROOT


def test_the_wheel_ships_every_file_and_runs_outside_the_checkout():
    for folder in ("cadcon_plugin", "training_configs"):
        shutil.copytree(ROOT / folder, Path("source", folder), ignore=shutil.ignore_patterns("__pycache__"))
    files = {path.relative_to("source").as_posix() for path in Path("source").rglob("*") if path.is_file()}
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", "source"]
    subprocess.run(build, check=True, capture_output=True)

    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert {re.sub("^training_configs", "cadcon_plugin/training_configs", name) for name in files} <= {
            *wheel.namelist()
        }
        wheel.extractall("site")
    code = "import cadcon_plugin.cli as cli; assert '/site/' in cli.__file__; cli.train_main()"
    command = [sys.executable, "-c", code, "quickstart", "--dry-run"]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": os.path.abspath("site")}, capture_output=True, text=True
    )
    assert "train: 240 originals" in result.stderr


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            headings = (
                re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor and path.exists() else []
            )
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []


def test_no_class_name_has_two_meanings():
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("cadcon_plugin/**/*.py"))
    names = [name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.M)]
    assert sorted({name for name in names if names.count(name) > 1}) == []
