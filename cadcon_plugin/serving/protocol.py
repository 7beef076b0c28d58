"""The JSON of a request and of its answer."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from cadcon_plugin.console.errors import not_one_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.serving.limits import Limits, Refusal

USAGE = 'Send JSON such as {"inputs": "a text"} or {"inputs": ["a text", "another"]}.'
_PAIR = '{"text": "...", "text_pair": "..."}'
_PARAMETERS = ("top_k", "function_to_apply", "truncation")
# The last three are those of Text Embeddings Inference.
_KEYS = ("inputs", "parameters", "options", "raw_scores", "truncate", "truncation_direction")
# Whatever their values, the model is loaded already and computes each answer afresh.
_OPTIONS = ("wait_for_model", "use_cache")


@dataclass(frozen=True)
class RequestReader:
    """Reads requests for one model. Every key is honoured or refused.

    `function` is what gives the model's probabilities, softmax or sigmoid, and `cut_side` where it cuts a long text.
    """

    limits: Limits
    needs_pairs: bool = False
    function: str = "softmax"
    takes_pairs: bool = True
    cut_side: str = "right"

    def read(self, body: bytes) -> tuple[list[Example], int | None]:
        """The texts, and `top_k`."""
        try:
            # Unlike `json`, this refuses half a surrogate pair, which no tokenizer takes, and deep nesting.
            request = from_json(body.removeprefix(BOM_UTF8), cache_strings=False)
        except ValueError as error:
            raise Refusal(400, f"The body is not JSON in UTF-8 ({error}). {USAGE}") from None
        if not isinstance(request, dict) or request.get("inputs") in (None, []):
            raise Refusal(422, f"The request has no inputs. {USAGE}")
        self._check_keys(request)
        inputs = request["inputs"]
        top_k = self._top_k(_object(request, "parameters", _PARAMETERS))
        if not isinstance(inputs, list):
            return [self._example(inputs, "inputs")], top_k
        if len(inputs) > (most := self.limits.max_batch):
            raise Refusal(413, f"inputs has {len(inputs):,} texts, and the limit is {most:,}. Send fewer at a time.")
        return [self._example(item, f"inputs[{index}]") for index, item in enumerate(inputs)], top_k

    def _check_keys(self, request: dict[str, Any]) -> None:
        if unknown := [key for key in request if key not in _KEYS]:
            raise Refusal(422, f"The key {not_one_of(unknown[0], _KEYS)}")
        _object(request, "options", _OPTIONS)
        if request.get("raw_scores") not in (None, False):
            raise Refusal(422, "Scores are the run's probabilities, so raw_scores must be false.")
        if request.get("truncate") not in (None, True):
            raise Refusal(422, "Texts are always cut to the run's max_length, so truncate must be true.")
        if request.get("truncation_direction") not in (None, self.cut_side, self.cut_side.title()):
            raise Refusal(422, f'Texts are cut as in training, so truncation_direction must be "{self.cut_side}".')

    def _example(self, item: Any, place: str) -> Example:
        pair: str | None = None
        match item:
            case str(text) | [str(text)]:
                pass
            case [str(text), str(pair)] | {"text": str(text), "text_pair": str() | None as pair} if len(item) == 2:
                pass
            case {"text": str(text)} if len(item) == 1:
                pass
            case _:
                raise Refusal(422, f"{place} is not a text. Give a string, or a pair as {_PAIR}, with no other key.")
        if pair and not self.takes_pairs:
            raise Refusal(422, f"{place} has a second text, which would replace the model's hypothesis. Leave it out.")
        if self.needs_pairs and pair is None:
            raise Refusal(422, f"{place} has no second text, and the model reads pairs. Give {_PAIR}.")
        if (length := len(text) + len(pair or "")) > (most := self.limits.max_characters):
            raise Refusal(413, f"{place} has {length:,} characters, and the limit is {most:,}. Shorten it.")
        if not text.strip():
            raise Refusal(422, f"{place} is empty. Leave it out.")
        return Example(text, id=place, text_pair=pair)

    def _top_k(self, parameters: dict[str, Any]) -> int | None:
        if parameters.get("function_to_apply") not in (None, self.function):
            raise Refusal(422, f'Scores are the run\'s probabilities, so function_to_apply must be "{self.function}".')
        if parameters.get("truncation") not in (None, True):
            raise Refusal(422, "Texts are always cut to the run's max_length, so truncation must be true.")
        top_k: int | None = parameters.get("top_k")
        if top_k is not None and (type(top_k) is not int or top_k < 1):
            raise Refusal(422, "top_k must be a whole number of 1 or more. Leave it out for every label.")
        return top_k


def _object(request: dict[str, Any], key: str, allowed: tuple[str, ...]) -> dict[str, Any]:
    value = {} if request.get(key) is None else request[key]
    if not isinstance(value, dict):
        raise Refusal(422, f'{key} is not an object. Give one with keys such as "{allowed[0]}".')
    if unknown := [name for name in value if name not in allowed]:
        raise Refusal(422, f"In {key}, {not_one_of(unknown[0], allowed)}")
    return value


def entries(prediction: Prediction, top_k: int | None = None) -> list[dict[str, Any]]:
    """The run's own answer comes first, even where a threshold makes it the less likely label."""
    chances = prediction.probabilities or {}
    answer = prediction.answer
    if answer is None:
        # No label is an entry, so neither the first entry nor the highest score can pass for an answer.
        return [{"label": None, "score": 0.0, "declined": True, "probabilities": dict(chances)}]
    chosen = {answer} if isinstance(answer, str) else set(answer)
    ranked = sorted(chances, key=lambda label: (label not in chosen, -chances[label]))[:top_k]
    if isinstance(answer, str):
        return [{"label": None if label == NONE else label, "score": chances[label]} for label in ranked]
    return [{"label": label, "score": chances[label], "chosen": label in chosen} for label in ranked]
