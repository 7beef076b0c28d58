"""Text classifiers that rely on what a text means, not on shortcuts.

The names in `__all__` are the public API. They load on first use, so importing the package loads no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cadcon_plugin.augmenters.base import Augmenter, FitContext
    from cadcon_plugin.data.example import Example, Span, Variant
    from cadcon_plugin.data.prediction import Prediction
    from cadcon_plugin.errors import CadconError
    from cadcon_plugin.experiments.report import Report
    from cadcon_plugin.experiments.sweep import sweep
    from cadcon_plugin.llm.base import LanguageModel
    from cadcon_plugin.models.base import Model
    from cadcon_plugin.models.batch import Batch, Loss, Output
    from cadcon_plugin.models.wrapper import ModelWrapper
    from cadcon_plugin.prompts.template import Template
    from cadcon_plugin.prompts.verbalizer import Verbalizer
    from cadcon_plugin.readers.base import DatasetReader
    from cadcon_plugin.spans.statements import Statement, find_statements
    from cadcon_plugin.text.taggers import Tagger
    from cadcon_plugin.training.pipeline import train
    from cadcon_plugin.training.run import Run, load

__version__ = "0.1.0"

_HOMES = {
    "Augmenter": "augmenters.base",
    "Batch": "models.batch",
    "CadconError": "errors",
    "DatasetReader": "readers.base",
    "Example": "data.example",
    "FitContext": "augmenters.base",
    "LanguageModel": "llm.base",
    "Loss": "models.batch",
    "Model": "models.base",
    "ModelWrapper": "models.wrapper",
    "Output": "models.batch",
    "Prediction": "data.prediction",
    "Report": "experiments.report",
    "Run": "training.run",
    "Span": "data.example",
    "Statement": "spans.statements",
    "Tagger": "text.taggers",
    "Template": "prompts.template",
    "Variant": "data.example",
    "Verbalizer": "prompts.verbalizer",
    "find_statements": "spans.statements",
    "load": "training.run",
    "sweep": "experiments.sweep",
    "train": "training.pipeline",
}

__all__ = [
    "Augmenter",
    "Batch",
    "CadconError",
    "DatasetReader",
    "Example",
    "FitContext",
    "LanguageModel",
    "Loss",
    "Model",
    "ModelWrapper",
    "Output",
    "Prediction",
    "Report",
    "Run",
    "Span",
    "Statement",
    "Tagger",
    "Template",
    "Variant",
    "Verbalizer",
    "find_statements",
    "load",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
