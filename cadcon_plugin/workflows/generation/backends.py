"""From the flags of `cadcon generate` to the augmenter that does the work."""

from collections.abc import Mapping
from typing import Any

from cadcon_plugin.augmenters.counterfactual import CounterfactualAugmenter
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.console.errors import CadconError, listing, not_one_of, setting_name
from cadcon_plugin.llm.base import LanguageModel

EDIT = "edit"
_FOR_PROMPTS = ("task", "instruction", "labels", "targets", "label_names", "edit", "attempts")


def build_rewriter(flags: Mapping[str, Any], device: str) -> Editor | CounterfactualAugmenter:
    if flags.get("backend", EDIT) == EDIT:
        return Editor.from_config(editor_settings(flags, device), "options")
    backend, left, checks = _sorted_out(flags, device)
    if backend not in LanguageModel.available():
        raise CadconError(f"The back end {not_one_of(backend, [EDIT, *LanguageModel.available()])}")
    of_the_model = LanguageModel.by_name(backend).settings()
    # A plugin's own setting keeps its name, should one of ours share it.
    own = [key for key in CounterfactualAugmenter.settings() if key in _FOR_PROMPTS or key not in of_the_model]
    settings = {key: left.pop(key) for key in own if key in left}
    if strays := [key for key in left if key in Editor.settings() and key not in of_the_model]:
        raise CadconError(f"Only the editor takes {_named(strays)}. Leave out either that or {_named(['backend'])}.")
    llm = left | {"type": backend} | ({"device": device} if "device" in of_the_model else {})
    return CounterfactualAugmenter.from_config(settings | {"llm": llm, "checks": checks}, "options")


def editor_settings(flags: Mapping[str, Any], device: str) -> dict[str, Any]:
    _, settings, checks = _sorted_out(flags, device)
    models = LanguageModel.available().values()
    of_models = set(CounterfactualAugmenter.settings()).union(*(model.settings() for model in models))
    if strays := [key for key in settings if key in of_models and key not in Editor.settings()]:
        raise CadconError(
            f"Only a language model takes {_named(strays)}. To use one, set {_named(['backend'])} to openai for a "
            "server that speaks the OpenAI protocol, or to transformers for a model on this machine."
        )
    return settings | {"checks": checks}


def _sorted_out(flags: Mapping[str, Any], device: str) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The back end, its settings, and those of the checks."""
    left = {"labels" if key == "rewrite_labels" else key: value for key, value in flags.items() if value is not None}
    checks = {key: left.pop(key) for key in Checks.settings() if key in left}
    return left.pop("backend", EDIT), left, checks | {"device": device}


def _named(settings: list[str]) -> str:
    return listing(map(setting_name, settings))
