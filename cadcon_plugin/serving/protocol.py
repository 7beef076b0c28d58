"""The JSON of a request and of its answer."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from cadcon_plugin.console.errors import not_one_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.serving.limits import Limits, Refusal

USAGE = 'Send JSON such as {"inputs": "a text"} or {"inputs": ["a text", "another"]}.'
_PAIR = '{"text": "...", "text_pair": "..."}'
_PARAMETERS = ("top_k", "function_to_apply", "truncation")


@dataclass(frozen=True)
class RequestReader:
    """Reads requests for one model. `function` is what gives its probabilities: softmax or sigmoid."""

    limits: Limits
    needs_pairs: bool = False
    function: str = "softmax"

    def read(self, body: bytes) -> tuple[list[Example], int | None]:
        """The texts, and `top_k`."""
        try:
            # Unlike `json`, this refuses half a surrogate pair, which no tokenizer takes, and deep nesting.
            request = from_json(body.removeprefix(BOM_UTF8), cache_strings=False)
        except ValueError as error:
            raise Refusal(400, f"The body is not JSON in UTF-8 ({error}). {USAGE}") from None
        if not isinstance(request, dict) or request.get("inputs") in (None, []):
            raise Refusal(422, f"The request has no inputs. {USAGE}")
        inputs, top_k = request["inputs"], self._top_k(request.get("parameters"))
        if not isinstance(inputs, list):
            return [self._example(inputs, "inputs")], top_k
        if len(inputs) > (most := self.limits.max_batch):
            raise Refusal(413, f"inputs has {len(inputs):,} texts, and the limit is {most:,}. Send fewer at a time.")
        return [self._example(item, f"inputs[{index}]") for index, item in enumerate(inputs)], top_k

    def _example(self, item: Any, place: str) -> Example:
        pair: str | None = None
        match item:
            case str(text):
                pass
            case [str(text), str(pair)] | {"text": str(text), "text_pair": str() | None as pair}:
                pass
            case {"text": str(text)} if len(item) == 1:
                pass
            case _:
                raise Refusal(422, f"{place} is not a text. Give a string, or a pair as {_PAIR}.")
        if self.needs_pairs and pair is None:
            raise Refusal(422, f"{place} has no second text, and the model reads pairs. Give {_PAIR}.")
        if (length := len(text) + len(pair or "")) > (most := self.limits.max_characters):
            raise Refusal(413, f"{place} has {length:,} characters, and the limit is {most:,}. Shorten it.")
        if not text.strip():
            raise Refusal(422, f"{place} is empty. Leave it out.")
        return Example(text, id=place, text_pair=pair)

    def _top_k(self, parameters: Any) -> int | None:
        if parameters is None:
            return None
        if not isinstance(parameters, dict):
            raise Refusal(422, 'parameters is not an object. Give one such as {"top_k": 1}.')
        for name in parameters:
            if name not in _PARAMETERS:
                raise Refusal(422, f"The parameter {not_one_of(name, _PARAMETERS)}")
        if parameters.get("function_to_apply") not in (None, self.function):
            raise Refusal(422, f'Scores are the run\'s probabilities, so function_to_apply must be "{self.function}".')
        if parameters.get("truncation") not in (None, True):
            raise Refusal(422, "Texts are always cut to the run's max_length, so truncation must be true.")
        top_k: int | None = parameters.get("top_k")
        if top_k is not None and (type(top_k) is not int or top_k < 1):
            raise Refusal(422, "top_k must be a whole number of 1 or more. Leave it out for every label.")
        return top_k


def entries(prediction: Prediction, top_k: int | None = None) -> list[dict[str, Any]]:
    """The run's own answer comes first, even where a threshold makes it the less likely label."""
    chances, tags = prediction.probabilities or {}, prediction.labels
    if tags is None and prediction.label is None:
        # No label is an entry, so neither the first entry nor the highest score can pass for an answer.
        return [{"label": None, "score": 0.0, "probabilities": dict(chances)}]
    chosen = {prediction.label} if tags is None else set(tags)
    ranked = sorted(chances, key=lambda label: (label not in chosen, -chances[label]))[:top_k]
    if tags is None:
        return [{"label": label, "score": chances[label]} for label in ranked]
    return [{"label": label, "score": chances[label], "chosen": label in chosen} for label in ranked]
