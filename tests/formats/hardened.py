"""hardened.json holds what commit 9355cbf wrote, and what that commit made of it. Never regenerate it.

Its weights are by formula, and were in place before the threshold was chosen and the predictions were made.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from cadcon_plugin.storage.files import cache_dir
from tests.formats.weights import write_graph, write_weights
from tests.support import save_tiny_backbone

STORED = json.loads(Path(__file__).with_name("hardened.json").read_text(encoding="utf-8"))
HARDEN = ["harden", "train.csv", "-s", "hardened", "--test", "test.csv", "--backbone", "backbone", "--epochs", "5"]
HARDEN += ["--backend", "none", "--encoder", "none", "--device", "cpu"]


def write_harden_folder():
    """In the working directory: what `HARDEN` read, and `hardened/` after that, `calibrate` and `threshold`."""
    _write(Path(), {name: text for name, text in STORED["files"].items() if not name.startswith("export/")})
    save_tiny_backbone("backbone", "bert")
    for folder in Path("hardened").rglob("model"):
        write_weights(folder)


def write_export():
    _write(Path(), {name: text for name, text in STORED["files"].items() if name.startswith("export/")})
    write_weights(Path("export/model"))
    Path("export/model/model.safetensors").unlink()
    write_graph("export/model/model.onnx", **STORED["graph"])


def write_editors_cache():
    """For reviews.csv, with the judge tiny/judge and the filler tiny/filler. The filler's weights are left out."""
    _write(Path(), {"reviews.csv": STORED["files"]["reviews.csv"]})
    _write(cache_dir(), STORED["cache"] | dict.fromkeys(STORED["databases"], ""))
    for folder in cache_dir().glob("judges/*/model"):
        write_weights(folder)
    for name, script in STORED["databases"].items():
        with closing(sqlite3.connect(cache_dir() / name)) as database:
            database.executescript(script)


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
