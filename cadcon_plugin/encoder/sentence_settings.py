"""How a sentence encoder wants to be used, by its sentence-transformers files and its model card."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.encoder.hub_files import model_file
from cadcon_plugin.storage.files import read_json

_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_PROMPTS = "config_sentence_transformers.json"
_LIBRARY = re.compile(r"sentence[-_ ]transformers", re.IGNORECASE)
_CARD_DEMANDS = re.compile(r'\b(?:should|must) (?:start|begin|be prefixed) with [`"]+(\w+: )[`"]')


@dataclass(frozen=True)
class SentenceSettings:
    """`pooling` is a mode of sentence-transformers. `dense` has the config and the weights of each layer after it."""

    pooling: str = "mean"
    prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False
    dense: tuple[tuple[dict[str, Any], Path], ...] = ()


def sentence_settings(model: str) -> SentenceSettings:
    """Settings that cannot be known without the Hub are an error, since a guess would give other vectors."""
    try:
        return _read(model)
    except OSError as error:
        raise CadconError(
            f'The pooling and the prefix of "{model}" are not on this machine, and the Hub cannot be reached. Run this '
            "once with a network, or give a folder that holds the whole model."
        ) from error


def _read(model: str) -> SentenceSettings:
    pooling: dict[str, Any] = {"pooling_mode": "mean"}
    dense = []
    for module in _modules(model):
        kind, folder = module["type"].rpartition(".")[2], PurePosixPath(module["path"])
        if kind == "Pooling":
            pooling = _json(model, str(folder / "config.json"))
        elif kind == "Dense" and (weights := model_file(model, str(folder / "model.safetensors"))):
            dense.append((_json(model, str(folder / "config.json")), weights))
        elif kind not in ("Transformer", "Normalize"):
            raise CadconError(f'"{model}" has a {kind} module that cadcon cannot run. Use another encoder.')
    modes = pooling.get("pooling_mode") or [
        mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(f"pooling_mode_{flag}")
    ]
    modes = [modes] if isinstance(modes, str) else modes
    if len(modes) != 1 or modes[0] not in _POOLING_FLAGS.values():
        raise CadconError(f'The pooling of "{model}" is missing or is not one known mode. Use another encoder.')
    lower_case = _optional_json(model, "sentence_bert_config.json").get("do_lower_case", False)
    return SentenceSettings(modes[0], _prefix(model), pooling.get("include_prompt", True), lower_case, tuple(dense))


def _prefix(model: str) -> str:
    """A prompt for queries alone is for search. Where documents have one too, no text goes without."""
    settings = _optional_json(model, _PROMPTS)
    prompts: dict[str, str] = {name.lower(): prompt for name, prompt in (settings.get("prompts") or {}).items()}
    if default := settings.get("default_prompt_name"):
        return prompts.get(default.lower(), "")
    if any(prompts.values()):
        for_all = prompts.get("query", "") if prompts.get("document") or prompts.get("passage") else ""
        return prompts.get("classification", for_all)
    card = model_file(model, "README.md")
    if demand := card and _CARD_DEMANDS.search(card.read_text(encoding="utf-8", errors="replace")):
        messages.say_once(f'Each text is given to {model} after "{demand[1]}", as its model card asks.')
        return demand[1]
    return ""


def _modules(model: str) -> Any:
    """With no Hub to ask, the card tells whether the model is one of sentence-transformers, and so has them."""
    try:
        return _json(model, "modules.json") or ()
    except OSError:
        card = model_file(model, "README.md")
        if card is None or _LIBRARY.search(card.read_text(encoding="utf-8", errors="replace")):
            raise
        return ()


def _optional_json(model: str, file: str) -> Any:
    """The cache does not always record which files a model lacks. Whatever fetched the modules fetched these too."""
    try:
        return _json(model, file)
    except OSError:
        return {}


def _json(model: str, file: str) -> Any:
    return read_json(path) if (path := model_file(model, file)) else {}
