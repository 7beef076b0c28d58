import pytest

from cadcon_plugin.workflows.planning import plan as planning
from cadcon_plugin.workflows.planning.backbones import Backbone, Shape


@pytest.fixture
def quick(tiny, monkeypatch):
    """Harden's settings for a tiny random backbone, which needs a higher rate than a pretrained one."""
    monkeypatch.setattr(planning, "find_backbone", lambda name: Backbone(name, 2e-3, Shape(2, 32, 4, 64, 400, 128)))
    return {"backbone": tiny("bert"), "encoder": "none", "device": "cpu", "rewriting": {"backend": "none"}}


@pytest.fixture
def command(cadcon, quick):
    """`cadcon harden FILE -s out` with those settings."""
    settings = {name: value for name, value in quick.items() if name != "rewriting"} | quick["rewriting"]
    flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
    return lambda file, *more: cadcon("harden", file, "-s", "out", *flags, *more)
