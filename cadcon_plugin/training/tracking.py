"""Copying the log to TensorBoard, MLflow or Weights & Biases, through accelerate's trackers."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import digest
from cadcon_plugin.training.loop import Log
from cadcon_plugin.training.run_folder import RunFolder


def check_trackers(names: Sequence[str]) -> None:
    # accelerate itself would pass over a missing one in silence.
    for name in names:
        if find_spec(name) is None:
            raise CadconError(f'trackers: "{name}" is not installed. Run: pip install {name}')


@contextmanager
def tracking(names: Sequence[str], folder: RunFolder, config: dict[str, Any]) -> Iterator[Log]:
    """A function that sends the numbers of a record, at its `step`, to each tracker."""
    trackers: list[Any] = []

    def log(record: dict[str, Any]) -> None:
        numbers = {name: value for name, value in flatten(record).items() if name != "step"}
        for tracker in trackers:
            tracker.log(_named_for(tracker, numbers), step=record["step"])

    def event_files() -> set[str]:
        return {f"tensorboard/{file.name}" for file in folder.path.glob("tensorboard/events.*")}

    with ExitStack() as stack:
        for name in names:
            from accelerate.tracking import LOGGER_TYPE_TO_CLASS

            arguments: dict[str, dict[str, Any]] = {
                "tensorboard": {"run_name": "tensorboard", "logging_dir": folder.path},
                "mlflow": {"experiment_name": "cadcon", "run_name": folder.path.name},
                "wandb": {"run_name": "cadcon", "name": folder.path.name},
            }
            before = event_files()
            tracker = LOGGER_TYPE_TO_CLASS[name](**arguments[name])
            tracker.start()
            stack.callback(tracker.finish)
            ownership.adopt(folder.path, *(event_files() - before))
            if name != "tensorboard":
                settings = {key: str(value) for key, value in flatten(config).items()}
                tracker.store_init_configuration(_named_for(tracker, settings))
            trackers.append(tracker)
        yield log


def _named_for(tracker: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    return {mlflow_name(name) if tracker.name == "mlflow" else name: value for name, value in values.items()}


def mlflow_name(name: str) -> str:
    """Names hold labels, and MLflow takes only short, tidy paths. A hash keeps `C++` apart from `C##`."""
    if re.fullmatch(r"\w[\w./ -]{0,249}", name) and posixpath.normpath(name) == name:
        return name
    allowed = re.sub(r"^\W|[^\w. -]", "_", name)
    return f"{allowed[:240]}-{digest(name)[:6]}"
