"""What a pretrained model's author says of its licence and of its training data."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cadcon_plugin.encoder.hub_files import model_file

_ZERO_SHOT_SETS = "https://github.com/MoritzLaurer/zeroshot-classifier/blob/main/v1_human_data/datasets_overview.csv"
# These authors state their limits on another page, or use one card for models with and without them.
_KNOWN_LIMITS = {
    r"MoritzLaurer/.*-zeroshot-v2\.0-c": None,
    r"MoritzLaurer/.*-zeroshot-v(1|2\.0)|.*-zeroshot-v1\.1-all-33/?": (
        "The author marks eight of its training sets as not for commercial use: AG News, ANLI, Emotion, "
        f"EmpatheticDialogues, Financial PhraseBank, IMDb, TrueTeacher and Yelp ({_ZERO_SHOT_SETS}). The author's "
        'models whose names end in "-c" were trained without them.'
    ),
}
_NON_COMMERCIAL = re.compile(r"non-?commercial|research (?:purposes |use )?only|\bcc-by-nc\b", re.IGNORECASE)


@dataclass(frozen=True)
class Terms:
    """`licence` is None if the model's card cannot be read or states none. `limits` is None if none is stated."""

    name: str
    licence: str | None = None
    limits: str | None = None
    made_from: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    is_folder: bool = False


def terms_of(name: str) -> Terms:
    """The terms of a model on the Hub or in a folder, from its card. A folder is named without its path."""
    header, text = read_card(name)
    licence = header.get("license_name") or header.get("license")
    made_from = tuple(filter(is_on_hub, _names(header.get("base_model"))))
    is_folder = not is_on_hub(name)
    return Terms(
        Path(name).resolve().name if is_folder else name,
        ", ".join(_names(licence)) or None,
        _limits([name, *made_from], text),
        made_from,
        _names(header.get("datasets")),
        is_folder,
    )


def read_card(name: str) -> tuple[dict[str, Any], str]:
    """The header and the whole text of a model's card. Both are empty if there is none to be had."""
    from huggingface_hub import metadata_load

    # No fault of a stranger's card, or of the network, may cost a trained model.
    with suppress(Exception):
        if card := model_file(name, "README.md"):
            return metadata_load(card) or {}, card.read_text(encoding="utf-8", errors="replace")
    return {}, ""


def is_on_hub(name: str) -> bool:
    from huggingface_hub.utils import validate_repo_id

    with suppress(ValueError):
        validate_repo_id(name)
        return not Path(name).exists()
    return False


def _limits(names: list[str], card: str) -> str | None:
    for pattern, limits in _KNOWN_LIMITS.items():
        if any(re.fullmatch(pattern, name, re.IGNORECASE) for name in names):
            return limits
    if words := _NON_COMMERCIAL.search(card):
        return f'Its card says "{words[0]}". Read that card before any commercial use.'
    return None


def _names(value: Any) -> tuple[str, ...]:
    return tuple(str(each) for each in (value if isinstance(value, list) else [value]) if each)
