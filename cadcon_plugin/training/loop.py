"""The training loop. It knows no method: augmenters make the examples, and the model makes the loss."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import cached_property
from random import Random
from threading import Event
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import evaluate, predict_all
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch
from cadcon_plugin.models.triplet import Triplet
from cadcon_plugin.storage.files import seed_from
from cadcon_plugin.training.averaging import WeightAverage
from cadcon_plugin.training.checkpoints import Checkpoint, Checkpoints, is_worth_writing
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.deadline import check_deadline
from cadcon_plugin.training.head_fitting import fitted_head, head_of
from cadcon_plugin.training.interrupts import deferred_interrupts
from cadcon_plugin.training.progress import Progress
from cadcon_plugin.training.sampled_gradients import sampled_backward
from cadcon_plugin.training.trainer import Trainer
from cadcon_plugin.training.word_vectors import AdamW, gradient_values, sparse_gradients, word_tables

EpochData = Callable[[int], Sequence[Example]]
Log = Callable[[dict[str, Any]], None]


class TrainingLoop:
    """Order, noise and dropout depend only on the seed and the step, so a recovered run needs no random state."""

    def __init__(
        self, model: Model, settings: Trainer, seed: int, cluster: Cluster, checkpoints: Checkpoints | None = None
    ) -> None:
        self.model = model
        self.settings = settings
        self.seed = seed
        self.cluster = cluster
        self.checkpoints = checkpoints
        self.accelerator = cluster.accelerator
        self.progress = Progress()
        self.best_weights: dict[str, Tensor] = {}
        self._best_predictions: list[Prediction] = []
        if settings.gradient_checkpointing:
            _enable_checkpointing(model)
        self._fixed = _fix_word_vectors(model) if settings.fast else []
        alone = cluster.size == 1 or settings.epochs == 0
        for module in model.modules():
            if isinstance(module, Triplet):
                module.combine_gradients = None if alone else self.accelerator.reduce
        # Preparing imports much, and a blend has no weights to prepare.
        self._has_weights = next(model.parameters(), None) is not None
        self.prepared = self.accelerator.prepare_model(model, evaluation_mode=alone) if self._has_weights else model
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.average = WeightAverage(self.parameters, settings.weight_averaging)
        self._recover()
        self._saved_at = time.perf_counter()

    @cached_property
    def optimizer(self) -> Any:
        # Biases and norms are not decayed.
        groups = [
            {"params": [each for each in self.parameters if each.ndim > 1], "weight_decay": self.settings.weight_decay},
            {"params": [each for each in self.parameters if each.ndim <= 1], "weight_decay": 0.0},
        ]
        return self.accelerator.prepare_optimizer(AdamW(groups, self.settings.learning_rate))

    def fit(
        self,
        data: EpochData,
        originals: int,
        validation: Sequence[Example],
        step_logs: Sequence[Log] = (),
        epoch_logs: Sequence[Log] = (),
    ) -> Progress:
        """Train, and leave the model with the weights of its best epoch."""
        settings, progress = self.settings, self.progress
        self._choose_metric(validation)
        if settings.fit_head and progress.step == 0:
            self._fit_head(data(1))
        if settings.epochs == 0:
            self._validate(0, validation)
        for epoch in range(len(progress.epochs) + 1, settings.epochs + 1):
            if progress.out_of_patience(settings.patience):
                messages.say(f"Stopping early: nothing has beaten epoch {progress.best['epoch']}.")
                break
            with deferred_interrupts() as interrupt:
                self.train_epoch(epoch, data, originals, interrupt, step_logs)
                with self.average.in_place():
                    self._validate(epoch, validation)
                for log in epoch_logs:
                    log(progress.epochs[-1])
                # The test sets come after the last epoch, and may take longer than the training did.
                is_last = epoch == settings.epochs or progress.out_of_patience(settings.patience)
                is_due = is_last or epoch % settings.checkpoint_epochs == 0
                self._save_if_due(interrupt, anyway=is_due and self._is_worth_saving())
        if self._has_weights:
            self.accelerator.unwrap_model(self.prepared, keep_fp32_wrapper=False)
            self.accelerator.free_memory()
        self.model.load_state_dict(self.best_weights)
        self.model.eval()
        for table in self._fixed:
            table.requires_grad_()
        # Scoring the test sets needs the room.
        if "optimizer" in vars(self):
            self.optimizer.state.clear()
        self.best_weights = {}
        return progress

    def _fit_head(self, examples: Sequence[Example]) -> None:
        started, layer = time.perf_counter(), head_of(self.model)[-1]
        layer.load_state_dict(
            self.cluster.from_first(lambda: fitted_head(self.model, examples, self.scoring_precision))
        )
        self.progress.train_seconds += time.perf_counter() - started

    def train_epoch(
        self, epoch: int, data: EpochData, originals: int, interrupt: Event, logs: Sequence[Log] = ()
    ) -> None:
        settings, progress = self.settings, self.progress
        steps = settings.steps_per_epoch(originals)
        total = steps * settings.epochs
        self.model.train()
        started = time.perf_counter()
        bar = messages.progress(f"epoch {epoch}/{settings.epochs}", total, "step", initial=progress.step)
        # A GPU passes over a whole table in no time, and several processes exchange dense gradients.
        is_sparse = self.accelerator.device.type == "cpu" and self.cluster.size == 1
        with (
            bar,
            sampled_backward(self.model) if settings.fast else nullcontext(),
            sparse_gradients(self.model) if is_sparse else nullcontext(),
        ):
            for batches in self._steps(epoch, data, skip=progress.step - (epoch - 1) * steps):
                check_deadline()
                progress.step += 1
                record = self._step(batches, settings.learning_rate_at(progress.step, total))
                for log in logs:
                    log({"step": progress.step, "epoch": epoch, **record})
                bar.set_postfix(loss=f"{record['loss']:.3f}", refresh=False)
                bar.update()
                progress.train_seconds += time.perf_counter() - started
                self._save_if_due(interrupt)
                started = time.perf_counter()

    def _steps(self, epoch: int, data: EpochData, skip: int) -> Iterator[list[Batch]]:
        """The batches of each optimiser step."""
        examples = list(map(self.model.trimmed, data(epoch)) if self.settings.fast else data(epoch))
        Random(seed_from(self.seed, "order", epoch)).shuffle(examples)
        size = self.settings.batch_size
        per_step = size * self.settings.gradient_accumulation_steps
        for first in range(skip * per_step, len(examples), per_step):
            starts = range(first, min(first + per_step, len(examples)), size)
            yield [Batch.of(examples[start : start + size], self.model.uses) for start in starts]

    def _step(self, batches: list[Batch], learning_rate: float) -> dict[str, float]:
        self._seed_dropout()
        originals = [batch.roles.count("original") for batch in batches]
        record: Counter[str] = Counter()
        for batch, count in zip(batches, originals, strict=True):
            share = count / sum(originals)
            with nullcontext() if batch is batches[-1] else getattr(self.prepared, "no_sync", nullcontext)():
                loss = self.model.loss(batch, self.cluster.forward(self.prepared, batch.texts))
                self.accelerator.backward(loss.total * share)
            record.update({name: share * value.item() for name, value in {"loss": loss.total, **loss.terms}.items()})
        self.accelerator.unscale_gradients()
        gradients = [gradient_values(each) for each in self.parameters if each.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients)
        if (most := self.settings.max_grad_norm) and norm > most:
            torch._foreach_mul_(gradients, most / (norm + 1e-6))
        # Under fp16 an overflowing gradient is routine: the scaler skips the step.
        if not math.isfinite(record["loss"]) or not (math.isfinite(norm) or self.accelerator.scaler):
            raise CadconError(
                f"Training stopped at step {self.progress.step}: the loss or its gradient is NaN or infinite "
                f"(loss {record['loss']:.3g}, gradient norm {norm:.3g}). "
                'Lower trainer.learning_rate, or set trainer.mixed_precision to "no".'
            )
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.average.update(self.progress.step)
        return {**record, "learning_rate": learning_rate}

    def _seed_dropout(self) -> None:
        seed = seed_from(self.seed, "dropout", self.progress.step, self.cluster.rank)
        # torch.manual_seed would also queue a call, with its traceback, for each kind of device that is not in use.
        torch.default_generator.manual_seed(seed)
        if self.accelerator.device.type != "cpu":
            torch.get_device_module(self.accelerator.device).manual_seed(seed)

    def _choose_metric(self, validation: Sequence[Example]) -> None:
        """Score a few rows, so that a metric that this data cannot give is found before the first epoch."""
        few = [validation[0], *[example for example in validation if example.counterfactuals][:1]]
        metrics = evaluate(self.model, few).metrics
        self.progress.choose_metric(self.settings.validation_metric, self.model.metric_names(), metrics)

    def scoring_precision(self) -> AbstractContextManager[None]:
        return self.cluster.scoring_precision(self.settings)

    def _validate(self, epoch: int, validation: Sequence[Example]) -> None:
        progress = self.progress
        self.model.eval()
        with self.scoring_precision():
            self.model.calibrate(validation)
        evaluation = evaluate(self.model, validation, "validating", self._predict)
        progress.epochs.append({"epoch": epoch, "step": progress.step, "validation": evaluation.metrics})
        is_best = progress.best["epoch"] == epoch
        if is_best:
            self._keep_as_best()
            # Read beside their rewrites, the rows would differ by rounding from those of a recovered run.
            self._best_predictions = [] if evaluation.rewrite_predictions else evaluation.predictions
        score = progress.score(progress.epochs[-1])
        messages.say(f"epoch {epoch}: validation {progress.metric} {score:.4f}{' (best so far)' if is_best else ''}")

    def _predict(self, texts: Sequence[Example]) -> list[Prediction]:
        with self.scoring_precision():
            return self.cluster.map_shares(self.model.predict, texts)

    def best_predictions(self, validation: Sequence[Example]) -> list[Prediction]:
        """After `fit`. The rows are read again only if those of the best epoch were not kept."""
        self._best_predictions = self._best_predictions or predict_all(self._predict, validation, "validation")
        return self._best_predictions

    def _keep_as_best(self) -> None:
        """In place: new copies would land among the blocks that each step reuses, and push the heap out."""
        weights = self.model.state_dict()
        if {name: each.shape for name, each in weights.items()} != {n: e.shape for n, e in self.best_weights.items()}:
            self.best_weights = _copy_to_cpu(weights)
        for name, tensor in weights.items():
            self.best_weights[name].copy_(tensor)

    def _is_worth_saving(self) -> bool:
        # Beside the weights there are the best ones, and two moments of each that is trained.
        size = 2 * sum(each.nbytes for each in (*self.best_weights.values(), *self.parameters))
        return is_worth_writing(size, time.perf_counter() - self._saved_at)

    def _save_if_due(self, interrupt: Event, anyway: bool = False) -> None:
        minutes = (time.perf_counter() - self._saved_at) / 60
        if anyway or interrupt.is_set() or minutes >= self.settings.checkpoint_minutes:
            self._save()
            self._saved_at = time.perf_counter()
        if interrupt.is_set():
            raise KeyboardInterrupt

    def _save(self) -> None:
        if self.checkpoints is None or not self.cluster.is_first:
            return
        moments = self.optimizer.state_dict()["state"]
        scaler = self.accelerator.scaler
        tensors = {
            "model": _unshared(self.model.state_dict()),
            "optimizer": {f"{index}.{name}": value for index in moments for name, value in moments[index].items()},
            "best": self.best_weights,
            "average": self.average.state_dict(),
        }
        state = {"progress": asdict(self.progress), "scaler": scaler and scaler.state_dict()}
        self.checkpoints.save(self.progress.step, Checkpoint(state, tensors))

    def _recover(self) -> None:
        checkpoint = self.checkpoints and self.cluster.from_first(self.checkpoints.load)
        if not checkpoint:
            return
        self.progress = Progress(**checkpoint.state["progress"])
        self.model.load_state_dict(checkpoint.tensors["model"])
        self.best_weights = _copy_to_cpu(checkpoint.tensors["best"])
        self.average.load_state_dict(checkpoint.tensors["average"])
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in _copy_to_cpu(checkpoint.tensors["optimizer"]).items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = value
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        if self.accelerator.scaler and checkpoint.state["scaler"]:
            self.accelerator.scaler.load_state_dict(checkpoint.state["scaler"])
        messages.say(f"Recovered at step {self.progress.step:,}.")


def _enable_checkpointing(model: Model) -> None:
    networks: list[Any] = [each for each in model.modules() if hasattr(each, "supports_gradient_checkpointing")]
    able = [network for network in networks if network.supports_gradient_checkpointing]
    for network in able:
        # transformers 5 is renaming this method.
        enable = getattr(network, "activation_checkpointing_enable", None) or network.gradient_checkpointing_enable
        enable({"use_reentrant": False})
    if not able:
        kind = f"the {networks[0].config.model_type} architecture" if networks else model.title()
        messages.warn(f"{kind} cannot use gradient_checkpointing, so it is off. For less memory, lower batch_size.")


def _fix_word_vectors(model: Model) -> list[Tensor]:
    tables = {table.weight for table in word_tables(model)}
    return [table.requires_grad_(False) for table in tables if table.requires_grad]


def _unshared(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """safetensors refuses tied weights, so only they are copied."""
    owners = {tensor.untyped_storage().data_ptr(): name for name, tensor in tensors.items()}
    alone = set(owners.values())
    return {name: each.to("cpu", copy=name not in alone).contiguous() for name, each in tensors.items()}


def _copy_to_cpu(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
