"""Self-supervised manifold-based augmentation."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.masked_lm import DEFAULT_MASKED_LM, MaskedLm, Pieces, Query, model_key
from cadcon_plugin.config.types import Count
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.storage.files import cached_json, seed_from

_CACHE_VERSION = 1
# Texts in one cache entry, which is the most that an interruption can lose.
_CHUNK = 1024
_MASKED, _RANDOMISED = 0.8, 0.1


@Augmenter.register("ssmba")
class Ssmba(Augmenter):
    """SSMBA (Ng et al. 2020): corrupt some wordpieces, and have a masked language model fill them in again.

    `rate` of the pieces are chosen. Of those, 80% are masked, 10% randomised and 10% kept, and one pass of `masked_lm`
    samples the masked and randomised ones. The label is kept. Results are cached.

    Our own choices: samples are spliced into the original, which keeps its case and spacing, and a piece that starts
    or continues a word is replaced by its like. A short text has at least one piece sampled, a long one is read in
    windows, and a pair's texts are edited apart.
    """

    makes = ("extra",)
    takes_tags = True

    def __init__(
        self,
        masked_lm: str = DEFAULT_MASKED_LM,
        rate: Annotated[float, Field(gt=0, le=1)] = 0.15,
        variants: Count = 1,
    ) -> None:
        self.masked_lm = masked_lm
        self.rate = rate
        self.variants = variants
        self.device = torch.device("cpu")
        self.counts: dict[str, int] = {}
        self._lm: MaskedLm | None = None

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        self.device, self._lm = torch.device(context.device), None

    def augment_batch(self, examples: Sequence[Example], rngs: Sequence[Random]) -> list[list[Variant]]:
        sources = [(index, each) for index, each in enumerate(examples) if each.text.strip()] * self.variants
        jobs = [
            (text, rngs[index].getrandbits(64))
            for index, example in sources
            for text in (example.text, example.text_pair)
            if text
        ]
        texts = iter(self._cached(jobs))
        made: list[list[Variant]] = [[] for _ in examples]
        unchanged = 0
        for index, example in sources:
            variant = Variant(next(texts), example.text_pair and next(texts), example.label)
            unchanged += (variant.text, variant.text_pair) == (example.text, example.text_pair)
            made[index].append(variant)
        self.counts = {"variants": len(sources), "unchanged": unchanged}
        return made

    def report(self) -> dict[str, Any]:
        return self.counts

    def _cached(self, jobs: list[tuple[str, int]]) -> list[str]:
        texts: list[str] = []
        with messages.progress("ssmba", len(jobs)) as bar:
            for start in range(0, len(jobs), _CHUNK):
                chunk = jobs[start : start + _CHUNK]
                key = [_CACHE_VERSION, model_key(self.masked_lm), self.rate, chunk]
                texts += cached_json("ssmba", key, partial(self._reconstruct, chunk, bar))
                bar.update(len(texts) - bar.n)
        if self._lm:
            self._lm.release()
        return texts

    def _reconstruct(self, jobs: list[tuple[str, int]], bar: Any) -> list[str]:
        lm = self._lm = self._lm or MaskedLm(self.masked_lm, self.device)
        split = lm.split([text for text, _ in jobs])
        windows = [
            (job, start, query)
            for job, (pieces, (_, seed)) in enumerate(zip(split, jobs, strict=True))
            for start, query in _windows(pieces, self._corrupt(lm, pieces, Random(seed)), lm.room)
        ]
        sampled: list[dict[int, int]] = [{} for _ in jobs]
        for index, logits in lm.logits([query for _, _, query in windows]):
            job, start, query = windows[index]
            # The Gumbel-max trick, with noise of the text's own, draws the same piece in any batch and on any device.
            noise = np.random.default_rng(seed_from(jobs[job][1], start)).standard_exponential(logits.shape, np.float32)
            choices = (logits - torch.from_numpy(noise).to(logits.device).clamp(min=1e-30).log()).argmax(1).tolist()
            bar.update(not sampled[job])
            sampled[job] |= {start + position: piece for position, piece in zip(query.positions, choices, strict=True)}
        return [lm.rewrite(pieces, new_ids) for pieces, new_ids in zip(split, sampled, strict=True)]

    def _corrupt(self, lm: MaskedLm, pieces: Pieces, rng: Random) -> dict[int, int]:
        """What stands at each position that is to be sampled. Even the shortest text has one."""
        if not pieces.editable:
            return {}
        chosen = rng.sample(pieces.editable, max(1, int(self.rate * len(pieces.editable) + rng.random())))
        corrupted = {}
        for position in chosen:
            draw = rng.random()
            if draw < _MASKED + _RANDOMISED:
                corrupted[position] = lm.mask_id if draw < _MASKED else rng.choice(lm.vocabulary)
        return corrupted or {chosen[0]: lm.mask_id}


def _windows(pieces: Pieces, corrupted: dict[int, int], room: int) -> list[tuple[int, Query]]:
    """The corrupted text in parts of equal length that the model can read, each with the position of its start."""
    length = len(pieces.ids)
    parts = -(-length // room)
    windows = []
    for part in range(parts):
        span = range(length * part // parts, length * (part + 1) // parts)
        if positions := [position for position in span if position in corrupted]:
            ids = [corrupted.get(position, pieces.ids[position]) for position in span]
            originals = [pieces.ids[position] for position in positions]
            windows.append((span.start, Query(ids, [position - span.start for position in positions], originals)))
    return windows
