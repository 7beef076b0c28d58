"""Generating a batch of replies with a local model, each as if it were alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cadcon_plugin.llm.exchange import Reply, Request

if TYPE_CHECKING:
    from torch import Tensor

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
        rows = _generate(network, *([each[index] for index in fit] for each in (requests, prompts, limits)), ends)
        for index, row in zip(fit, rows, strict=True):
            end = next((position for position, token in enumerate(row) if token in ends), None)
            text = tokenizer.decode(row[:end], skip_special_tokens=True, clean_up_tokenization_spaces=False)
            reason, length = ("length", len(row)) if end is None else ("stop", end + 1)
            replies[index] = Reply(text, reason, len(prompts[index]), length)
    return replies


def _chat_ids(tokenizer: Any, prompt: str) -> list[int]:
    chat = [{"role": "user", "content": prompt}]
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True, enable_thinking=False)["input_ids"])


def _generate(
    network: Any, requests: list[Request], prompts: list[list[int]], limits: list[int], ends: list[int]
) -> list[list[int]]:
    import torch

    from cadcon_plugin.models.encoder.pretrained import quiet_transformers

    width, padding = max(map(len, prompts)), ends[0] if ends else 0
    ids = torch.tensor([[padding] * (width - len(row)) + row for row in prompts], device=network.device)
    mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in prompts], device=network.device)
    last = width + torch.tensor(limits, device=network.device)
    generators = [torch.Generator().manual_seed(request.seed) for request in requests]

    def sample(so_far: "Tensor", scores: "Tensor") -> "Tensor":
        """The largest score after Gumbel noise is a draw from the softmax. Each row has a generator of its own."""
        for row, (request, generator) in enumerate(zip(requests, generators, strict=True)):
            if request.temperature:
                noise = -torch.empty(scores.shape[1]).exponential_(generator=generator).log()
                scores[row] += request.temperature * noise.to(scores.device)
        return scores

    with torch.inference_mode(), quiet_transformers():
        output = network.generate(
            input_ids=ids,
            attention_mask=mask,
            max_new_tokens=max(limits),
            do_sample=False,
            num_beams=1,
            # A rewrite has to repeat most of its prompt, which some models' own settings punish.
            repetition_penalty=1.0,
            eos_token_id=ends or None,
            pad_token_id=padding,
            logits_processor=[sample],
            stopping_criteria=[lambda so_far, scores, **_: so_far.shape[1] >= last],
        )
    return [row[width : width + limit] for row, limit in zip(output.tolist(), limits, strict=True)]
