"""A tokenizer that transformers saved, opened without transformers, whose import takes seconds."""

from pathlib import Path

from tokenizers import Tokenizer

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import read_json

_WITHOUT_TYPES = ("CamembertTokenizer", "PreTrainedTokenizerFast", "RobertaTokenizer", "XLMRobertaTokenizer")
_INPUTS: dict[str, list[str]] = {"BertTokenizer": ["token_type_ids"]} | {name: [] for name in _WITHOUT_TYPES}


class SavedTokenizer:
    """As much of a transformers tokenizer as a `TextEncoder` reads."""

    @staticmethod
    def says_all(folder: Path) -> bool:
        """An export lists the model's inputs. Otherwise transformers knows them by the tokenizer's class."""
        settings = read_json(folder / "tokenizer_config.json")
        return isinstance(settings, dict) and (
            "model_input_names" in settings or settings.get("tokenizer_class") in _INPUTS
        )

    def __init__(self, folder: Path) -> None:
        settings = read_json(folder / "tokenizer_config.json")
        try:
            usual = _INPUTS.get(settings.get("tokenizer_class"), ["token_type_ids"])
            self.backend_tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.model_max_length = int(settings["model_max_length"])
            self.model_input_names = settings.get("model_input_names", usual)
            tokens = (settings.get(f"{name}_token") for name in ("unk", "mask", "eos"))
            self.unk_token_id, self.mask_token_id, self.eos_token_id = (
                self.backend_tokenizer.token_to_id(token) if token else None for token in tokens
            )
        except Exception as error:  # The tokenizers library raises bare Exceptions.
            raise CadconError(f"The tokenizer in {folder} is damaged ({error}). Export the run again.") from error
