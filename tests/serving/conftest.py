import pytest


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """With telemetry on, InferenceClient asks the Hub for a list of its own."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
