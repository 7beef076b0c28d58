"""Translation with any sequence-to-sequence model of transformers."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch

from cadcon_plugin.console import messages
from cadcon_plugin.encoder.directions import set_direction
from cadcon_plugin.encoder.hub_files import record_use
from cadcon_plugin.encoder.pretrained import load_network, loading, quiet_transformers
from cadcon_plugin.storage.files import cached_json
from cadcon_plugin.storage.model_files import model_files

# A batch lasts as long as its slowest beam, which a CPU pays for in every row.
_CPU_BATCH, _GPU_BATCH = 4, 32
_BEAMS = 4
_OPUS = "Helsinki-NLP/opus-mt-"


def translate(
    model: str, sentences: Sequence[str], source: str, target: str, prompt: str | None, device: str
) -> list[str | None]:
    """Results are cached.

    None for a sentence that is too long for the model, or whose translation does not end or has a letter missing.
    """
    if not sentences:
        return []
    key: list[Any] = [1, model, model_files(model), target, list(sentences)]
    # These models are not told the source, so what earlier releases cached for them still holds.
    if prompt or not model.startswith(_OPUS):
        key += [source, prompt]
    record_use(model)
    return cached_json("translations", key, lambda: _translate(model, sentences, source, target, prompt, device))


def _translate(
    model: str, sentences: Sequence[str], source: str, target: str, prompt: str | None, device: str
) -> list[str | None]:
    network = load_network("AutoModelForSeq2SeqLM", model).to(device).eval()
    tokenizer = _load_tokenizer(model)
    direction = set_direction(network, tokenizer, source, target, prompt)
    settings = {"num_beams": _BEAMS, "do_sample": False, "forced_eos_token_id": None} | direction.generation
    limit = getattr(network.config, "max_position_embeddings", 512)
    size = _CPU_BATCH if device == "cpu" else _GPU_BATCH
    results: list[str | None] = [None] * len(sentences)
    with quiet_transformers(), torch.no_grad(), messages.progress("translating", len(sentences), "sentence") as bar:
        ids = tokenizer(list(map(direction.prompt, sentences)))["input_ids"]
        order = sorted((index for index, own in enumerate(ids) if len(own) <= limit), key=lambda index: len(ids[index]))
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            inputs = tokenizer.pad({"input_ids": [ids[index] for index in batch]}, return_tensors="pt").to(device)
            longest = min(limit, 3 * len(ids[batch[-1]]) + 16)
            outputs = network.generate(**inputs, **settings, max_length=longest)
            for index, output in zip(batch, outputs.tolist(), strict=True):
                if tokenizer.eos_token_id in output[1:] and tokenizer.unk_token_id not in output:
                    results[index] = tokenizer.decode(output, skip_special_tokens=True)
            bar.update(len(batch))
    return results


def _load_tokenizer(model: str) -> Any:
    from transformers import AutoTokenizer

    with loading(model), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        return AutoTokenizer.from_pretrained(model, trust_remote_code=False)
