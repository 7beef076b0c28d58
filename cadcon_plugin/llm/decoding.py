"""Generating a batch of replies with a local model, each as if it were alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cadcon_plugin.llm.exchange import Reply, Request

if TYPE_CHECKING:
    from torch import Generator, Tensor

SPARE_TOKENS = 32


def decode(network: Any, tokenizer: Any, requests: Sequence[Request]) -> list[Reply]:
    window = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 2**31
    prompts = [_chat_ids(tokenizer, request.prompt) for request in requests]
    framing = len(_chat_ids(tokenizer, ""))
    limits = [
        min(request.max_tokens or 2 * (len(ids) - framing) + SPARE_TOKENS, window - len(ids))
        for request, ids in zip(requests, prompts, strict=True)
    ]
    ends = network.generation_config.eos_token_id
    ends = [
        token for token in [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id] if token is not None
    ]
    replies = [Reply("", "too_long")] * len(requests)
    if fit := [index for index, limit in enumerate(limits) if limit > 0]:
        rows = _generate(network, [(requests[index], prompts[index], limits[index]) for index in fit], ends)
        for index, row in zip(fit, rows, strict=True):
            end = next((position for position, token in enumerate(row) if token in ends), None)
            text = tokenizer.decode(row[:end], skip_special_tokens=True, clean_up_tokenization_spaces=False)
            reason, length = ("length", len(row)) if end is None else ("stop", end + 1)
            replies[index] = Reply(text, reason, len(prompts[index]), length)
    return replies


def _chat_ids(tokenizer: Any, prompt: str) -> list[int]:
    chat = [{"role": "user", "content": prompt}]
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True, enable_thinking=False)["input_ids"])


def _generate(network: Any, batch: list[tuple[Request, list[int], int]], ends: list[int]) -> list[list[int]]:
    """Unlike `network.generate`, this drops each row as it ends, so that one rambling reply does not slow the rest."""
    import torch

    requests, prompts, limits = zip(*batch, strict=True)
    width = max(map(len, prompts))
    ids = torch.tensor([row[:1] * (width - len(row)) + row for row in prompts], device=network.device)
    mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in prompts], device=network.device)
    generators = [torch.Generator().manual_seed(request.seed) for request in requests]
    made: list[list[int]] = [[] for _ in batch]
    active = list(range(len(batch)))
    past: dict[str, Any] = {}
    with torch.inference_mode():
        while active:
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = network(ids, attention_mask=mask, position_ids=positions, use_cache=True, logits_to_keep=1, **past)
            # The name of the cache differs between versions of transformers.
            past = {name: value for name, value in output.items() if hasattr(value, "reorder_cache")}
            [cache] = past.values()
            for row, scores in zip(active, output.logits[:, -1].float().cpu(), strict=True):
                made[row].append(_choose(scores, requests[row].temperature, generators[row]))
            going = [at for at, row in enumerate(active) if made[row][-1] not in ends and len(made[row]) < limits[row]]
            if 0 < len(going) < len(active):
                cache.reorder_cache(torch.tensor(going, device=network.device))
            active = [active[at] for at in going]
            ids = torch.tensor([made[row][-1:] for row in active], device=network.device)
            mask = torch.nn.functional.pad(mask[going], (0, 1), value=1)
    return made


def _choose(scores: "Tensor", temperature: float | None, generator: "Generator") -> int:
    if not temperature:
        return int(scores.argmax())
    return int((scores / temperature).softmax(0).multinomial(1, generator=generator))
