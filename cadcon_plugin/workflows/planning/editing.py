"""What the editor will download, and how long it will take. Nothing is loaded to find out."""

from collections.abc import Sequence
from typing import Any

from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.augmenters.editing.judge import FileJudge, words_in
from cadcon_plugin.augmenters.editing.second_judge import SecondJudge
from cadcon_plugin.augmenters.editing.tuning import MOST_WORDS
from cadcon_plugin.data.example import Example
from cadcon_plugin.hardware.devices import pick_device
from cadcon_plugin.workflows.planning.backbones import download_of, find_backbone
from cadcon_plugin.workflows.planning.hardware import Speed, measure_speed
from cadcon_plugin.workflows.planning.plan import estimate_tokens

_FILLER_TRAINING = 0.75
_AUDITED_TOKENS = 130_000
_LEXICON_TOKENS = 40_000
# How many times the search has the judge and the filler read a text.
_JUDGE_READINGS, _FILLER_READINGS = 13, 2.6
_STARTING_SECONDS = 15
_SHARE_DRAFTED, _HYPOTHESIS_TOKENS = 0.6, 7


def downloads(*models: str | None) -> str:
    return " and ".join(filter(None, map(download_of, dict.fromkeys(filter(None, models))))) or "nothing"


def judge_seconds(judge: FileJudge, device: Any) -> float | None:
    """To find the shortcuts and train it. None if the model's size is not known yet."""
    if judge.is_trained:
        return 0.0
    tokens = sum(min(256, estimate_tokens(example)) for example in judge.examples)
    speed = _speed(judge.backbone, device)
    return speed and speed.seconds(judge.schedule()[0] * tokens, min(tokens, _AUDITED_TOKENS))


def editing_seconds(editor: Editor, examples: Sequence[Example], device: Any) -> float | None:
    """Tuning included, unless the cache has the models."""
    judge = editor.file_judge
    judging, filling = (_speed(name, device) for name in (judge.backbone, editor.filler_name))
    if judging is None or filling is None or (second := _second_judge_seconds(editor.second, examples, device)) is None:
        return None
    tokens = sum(map(estimate_tokens, examples))
    seconds = judging.seconds(0, _JUDGE_READINGS * tokens + _LEXICON_TOKENS) + filling.seconds(
        0, _FILLER_READINGS * tokens
    )
    if not editor.is_tuned:
        share = min(1, MOST_WORDS / max(1, sum(map(words_in, judge.examples))))
        seconds += filling.seconds(
            _FILLER_TRAINING * editor.filler_epochs * share * sum(map(estimate_tokens, judge.examples))
        )
    return _STARTING_SECONDS + seconds + second + (judge_seconds(judge, device) or 0)


def _second_judge_seconds(judge: SecondJudge | None, examples: Sequence[Example], device: Any) -> float | None:
    if judge is None:
        return 0.0
    real, drafts = (
        sum(min(256, estimate_tokens(each)) + _HYPOTHESIS_TOKENS for each in texts)
        for texts in ([] if judge.is_prepared else judge.real, examples)
    )
    speed = _speed(judge.backbone, device)
    return speed and speed.seconds(0, judge.readings * (real + _SHARE_DRAFTED * drafts))


def _speed(model: str, device: Any) -> Speed | None:
    shape = find_backbone(model).shape
    return shape and measure_speed(shape, pick_device(device), 32, 32)
