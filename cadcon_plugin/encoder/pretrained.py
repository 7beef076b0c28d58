"""Loading and saving transformers models and tokenizers, with errors that a user can act on."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.encoder.hub_files import pinned_revision
from cadcon_plugin.encoder.offline import offline_if_need_be
from cadcon_plugin.storage.files import read_json, write_json
from cadcon_plugin.storage.run_files import file_damage

DEFAULT_MAX_LENGTH = 256
_fetched_tokenizers: set[tuple[str, str]] = set()


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Silence the bars and the report of a new head that every fine-tuning run would otherwise print."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str | Path) -> Iterator[None]:
    try:
        with quiet_transformers(), offline_if_need_be(name):
            yield
    except Exception as error:  # The tokenizers library raises bare Exceptions.
        damaged = filter(None, map(file_damage, sorted(Path(name).glob("*"))))
        cause = next(damaged, None) or str(error).strip().partition("\n")[0]
        raise CadconError(
            f'The model "{name}" could not be loaded: {cause}\n'
            "It must be a model's name on the Hugging Face Hub, or a folder with a whole saved model."
        ) from error


def load_tokenizer(name: str | Path, needs_offsets: bool = True, **options: Any) -> Any:
    from transformers import AutoTokenizer

    with loading(name):
        commit = None if options.get("revision") else pinned_revision(name)
        options["revision"] = options.get("revision") or commit
        # transformers would list the model's files on the Hub again, though those of a commit cannot change.
        options.setdefault("local_files_only", (str(name), commit) in _fetched_tokenizers)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)
    # It would be saved with the tokenizer.
    tokenizer.init_kwargs["local_files_only"] = False
    if commit:
        _fetched_tokenizers.add((str(name), commit))
    if needs_offsets and not hasattr(tokenizer, "backend_tokenizer"):
        raise CadconError(f'The tokenizer of "{name}" gives no character offsets. Use a model with a tokenizer.json.')
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise CadconError(f'"{name}" has no tokenizer files. Save the tokenizer beside the model.')
    return tokenizer


def load_network(auto_class: str, name: str | Path, new_head: bool = False, **options: Any) -> Any:
    """Load with a transformers class such as `AutoModelForMaskedLM`. Only with `new_head` may weights be missing."""
    import transformers

    if not Path(name).is_dir():
        messages.say_once(f"Loading {name}")
    with loading(name):
        options["revision"] = options.get("revision") or pinned_revision(name)
        network, report = getattr(transformers, auto_class).from_pretrained(
            name,
            **{"dtype": torch.float32, "ignore_mismatched_sizes": new_head, "trust_remote_code": False} | options,
            output_loading_info=True,
        )
    if auto_class == "AutoModelForMaskedLM" and network.config.is_encoder_decoder:
        raise CadconError(
            f'"{name}" is a {network.config.model_type} model, whose decoder fills no mask in place. Use an encoder.'
        )
    missing = sorted(key for key in report["missing_keys"] if ".pooler." not in f".{key}")
    if new_head and network.base_model is not network:
        missing = [key for key in missing if key.startswith(f"{network.base_model_prefix}.")]
    if missing:
        raise CadconError(f'"{name}" has no weights for {listing(missing, 3)}. Use a model that suits {auto_class}.')
    if Path(name).is_dir():
        # The weights are mapped from their file, and would change or vanish if another were copied over it.
        for tensor in (*network.parameters(), *network.buffers()):
            tensor.data = tensor.data.clone()
    return network


def save_pretrained(folder: Path, *parts: Any) -> None:
    with quiet_transformers():
        for part in parts:
            options = {"state_dict": _narrowed(part)} if isinstance(part, torch.nn.Module) else {}
            part.save_pretrained(folder, **options)
    if (path := Path(folder, "tokenizer_config.json")).exists():
        settings = _for_transformers_4(read_json(path))
        # In version 4, DistilBERT refuses the type ids that BERT's tokenizer gives it.
        if getattr(getattr(parts[0], "config", None), "model_type", None) == "distilbert":
            settings["model_input_names"] = ["input_ids", "attention_mask"]
        write_json(path, settings)


def _narrowed(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    """A frozen matrix is stored in fp16 if that loses nothing, as where the backbone was published so."""
    weights = network.state_dict()
    uses = Counter(each.data_ptr() for each in weights.values())
    for name, each in network.named_parameters():
        if each.requires_grad or each.ndim < 2 or each.dtype != torch.float32 or uses[each.data_ptr()] != 1:
            continue
        if torch.equal(half := each.half(), each):
            weights[name] = half
    return weights


def _for_transformers_4(settings: dict[str, Any]) -> dict[str, Any]:
    """A tokenizer's settings under the names that both versions know. Optimum pins version 4."""
    settings = dict(settings)
    if settings.get("tokenizer_class") == "TokenizersBackend":
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(settings.get("extra_special_tokens"), list):
        settings["additional_special_tokens"] = settings.pop("extra_special_tokens")
    return settings


def readable_length(network: Any, wanted: int) -> int:
    """`wanted`, or as many tokens as the backbone reads if that is fewer."""
    limit: int = getattr(network.config, "max_position_embeddings", None) or -1
    positions = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(positions, "padding_idx", None)) is not None:
        limit -= padding + 1
    return limit if 0 < limit < wanted else wanted


def longest_input(network: Any) -> int:
    """The length at which a pretrained encoder scores texts."""
    return readable_length(network, 512)


def own_length(network: Any, tokenizer: Any) -> int:
    """The length at which a tuned classifier is meant to read. A tokenizer that states none has a huge number."""
    stated: int = tokenizer.model_max_length
    return readable_length(network, stated) if stated < 1 << 30 else longest_input(network)


def check_max_length(network: Any, max_length: int | None, name: str) -> int:
    """The length to use: `max_length` if the backbone reads that many tokens, or the default if it is None."""
    if max_length is None:
        return readable_length(network, DEFAULT_MAX_LENGTH)
    if (limit := readable_length(network, max_length)) < max_length:
        raise CadconError(f'max_length is {max_length}, but "{name}" reads at most {limit} tokens. Lower it.')
    return max_length


def set_dropout(network: torch.nn.Module, rate: float | None) -> None:
    if rate is not None:
        for module in network.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = rate


def load_weights(module: torch.nn.Module, path: Path) -> None:
    try:
        module.load_state_dict(load_file(path))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise CadconError(
            f"{path} is missing, damaged or made for another model. Restore it, or train again."
        ) from error
