"""A tokenizer that transformers saved, opened without transformers, whose import takes seconds."""

from pathlib import Path

from tokenizers import Tokenizer

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import read_json


class SavedTokenizer:
    """As much of a transformers tokenizer as a `TextEncoder` reads."""

    def __init__(self, folder: Path) -> None:
        settings = read_json(folder / "tokenizer_config.json")
        try:
            self.backend_tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.model_max_length = int(settings["model_max_length"])
            self.model_input_names = settings.get("model_input_names", ["token_type_ids"])
            tokens = (settings.get(f"{name}_token") for name in ("unk", "mask", "eos"))
            self.unk_token_id, self.mask_token_id, self.eos_token_id = (
                self.backend_tokenizer.token_to_id(token) if token else None for token in tokens
            )
        except Exception as error:  # The tokenizers library raises bare Exceptions.
            raise CadconError(f"The tokenizer in {folder} is damaged ({error}). Export the run again.") from error
