import json
from pathlib import Path

import pytest


@pytest.fixture
def sweep_file(config):
    """`sweep_file(seeds=[1])` writes a sweep over the tiny config, which runs in this process unless told otherwise."""

    def write(**settings):
        base = config | {"trainer": config["trainer"] | {"epochs": 1}}
        values = {"base": base, "methods": [{"name": "plain"}], "seeds": [1, 2], "workers": 0, "shortcuts": 0}
        Path("mine.json").write_text(json.dumps(values | settings))
        return "mine.json"

    return write
