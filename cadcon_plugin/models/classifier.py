"""The `classifier` model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from cadcon_plugin.config.types import Count, Rate
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import count_originals
from cadcon_plugin.encoder.forward import mean_states, read_states
from cadcon_plugin.encoder.framing import framed
from cadcon_plugin.encoder.heads import AUTO_CLASS, freeze_below, last_layer, network_for_labels
from cadcon_plugin.encoder.packed import can_pack, first_states, last_states
from cadcon_plugin.encoder.pretrained import (
    check_max_length,
    load_network,
    load_tokenizer,
    save_pretrained,
    set_dropout,
)
from cadcon_plugin.encoder.readout import give_padding, logits_and_vectors, padding_matters, without_padding
from cadcon_plugin.encoder.tokens import PythonTextEncoder, TextEncoder, Tokens
from cadcon_plugin.encoder.vector_cache import StoredVectors, VectorCache
from cadcon_plugin.evaluation.metrics import TAG_METRICS
from cadcon_plugin.evaluation.tags import tag_thresholds
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.decision import ClassWeights, Decision, Threshold, label_weights
from cadcon_plugin.models.settings_file import ClassifierRules, read_rules, write_rules
from cadcon_plugin.models.text_classifier import TextClassifier
from cadcon_plugin.storage.run_files import TAG_THRESHOLDS
from cadcon_plugin.text.cleaning import Cleaning, add_cleaning


@Model.register("classifier")
class Classifier(TextClassifier):
    """A transformers model with its usual classification head. A text's vector is the last state that the head reads.

    `backbone` is a name on the Hugging Face Hub, or a folder; a tuned classifier keeps its head. `max_length` defaults
    to 256 tokens, or to all that the backbone reads if that is fewer. `dropout` replaces each of its dropout rates.

    `positive_label` adds that label's precision, recall and f1 to the metrics, and f1 then chooses the epoch. It is
    predicted when its probability reaches `threshold`: a number, or `tuned` for the best f1 on validation data.
    `class_weights` weighs each label's cross-entropy, by name or `balanced`. `freeze_encoder` trains only the head.
    `tuned_layers` trains the head and only so many of the last layers. With a `hypothesis`, a text that comes alone is
    read as the first of a pair with it, as a model of entailment expects; the saved tokenizer adds it.
    `clean` lists what to strip from every text, in training and prediction alike.

    On data with several labels a row, each tag gets a sigmoid, and is given from `tag_threshold`: a number, or `tuned`
    for one of its own from validation data. `class_weights` then weighs the texts that have a tag against the rest.

    `balanced` is the inverse of each label's share before any augmenter, and `rare_characters` are control characters
    and symbols outside ASCII. A frozen encoder has no dropout, so the padding-free forward reads each text once and
    keeps up to 512 MiB of vectors. On a CPU, so do the layers below `tuned_layers` if `dropout` is 0.
    """

    network: Any
    _tuned_for_tags: Tensor | None
    """In training, so that checkpoints hold them. A saved model has its thresholds in its config."""
    _padding_matters = False
    _frozen_vectors: VectorCache | StoredVectors | None = None
    _lower_states: VectorCache | None = None

    def __init__(
        self,
        backbone: str,
        max_length: Count | None = None,
        dropout: Rate | None = None,
        positive_label: str | None = None,
        threshold: Threshold | None = None,
        class_weights: ClassWeights | None = None,
        freeze_encoder: bool = False,
        clean: Sequence[Cleaning] = (),
        tag_threshold: Threshold = "tuned",
        tuned_layers: Count | None = None,
        hypothesis: str | None = None,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.max_length = max_length
        self.dropout = dropout
        self.decision = Decision(positive_label, threshold)
        self.class_weights = class_weights
        self.freeze_encoder = freeze_encoder
        self.clean = clean
        self.tag_threshold = tag_threshold
        self.tuned_layers = tuned_layers
        self.hypothesis = hypothesis
        self.register_buffer("_tuned_for_tags", None)

    @property
    def labels(self) -> Labels:
        names = self.network.config.id2label
        multi_label = getattr(self.network.config, TAG_THRESHOLDS, None) is not None
        return Labels((names[number] for number in range(len(names))), multi_label)

    @property
    def takes_tags(self) -> bool:
        """A subclass that `solves` says so itself."""
        return not self.solves

    @property
    def tag_thresholds(self) -> dict[str, float] | None:
        if self._tuned_for_tags is None:
            return getattr(self.network.config, TAG_THRESHOLDS, None)
        return dict(zip(self.labels, self._tuned_for_tags.tolist(), strict=True))

    def initialize(self, examples: Sequence[Example]) -> None:
        labels = self.training_labels(examples)
        if labels.multi_label and self.decision.positive_label is not None:
            raise CadconError(
                "The data has several labels a row, and positive_label is for one. Leave it out, and see each tag's "
                "scores under per_label, or train that tag against the rest with the reader's one_vs_rest."
            )
        self.decision.start(labels)
        weights = label_weights(self.class_weights, examples, labels)
        self.network = network_for_labels(self.backbone, labels)
        self.label_weights = weights and [weights[labels.index(label)] for label in self.labels]
        self._tuned_for_tags = None
        if labels.multi_label:
            self._start_tags(examples)
        set_dropout(self.network, self.dropout)
        if self.freeze_encoder:
            self._frozen_vectors = VectorCache()
            for name, parameter in self.network.base_model.named_parameters():
                # BERT's pooler is the first layer of its head.
                parameter.requires_grad_(name.startswith("pooler."))
        elif self.tuned_layers:
            freeze_below(self.network, self.tuned_layers, self.backbone)
            # ModernBERT's attention has a dropout that is no module.
            is_steady = self.dropout == 0 and self.network.config.model_type != "modernbert"
            self._lower_states = VectorCache() if is_steady else None
        max_length = check_max_length(self.network, self.max_length, self.backbone)
        # Saved with these two settings, the tokenizer treats a text in transformers.pipeline as it does here.
        tokenizer = load_tokenizer(self.backbone, model_max_length=max_length, split_special_tokens=True)
        give_padding(self.network, tokenizer)
        self.use_tokenizer(framed(tokenizer, second_text=self.hypothesis) if self.hypothesis else tokenizer, max_length)
        add_cleaning(self.encoder.backend, self.clean)
        self.warn_of_truncation(examples, max_length)

    @torch.no_grad()
    def _start_tags(self, examples: Sequence[Example]) -> None:
        """A new head starts at each tag's share, or the first steps would go to learning that tags are rare."""
        if isinstance(self.tag_threshold, str):
            self._tuned_for_tags = torch.full([len(self.labels)], 0.5)
        else:
            setattr(self.network.config, TAG_THRESHOLDS, dict.fromkeys(self.labels, self.tag_threshold))
        bias, counts = last_layer(self.network)[1].bias, count_originals(examples)
        if bias is not None and not bias.any() and self.label_weights is None:
            bias.copy_(torch.tensor([(counts[tag] + 1) / (len(examples) + 2) for tag in self.labels]).logit())

    def calibrate(self, validation: Sequence[Example]) -> None:
        super().calibrate(validation)
        if self._tuned_for_tags is not None:
            gold = self.labels.marks(each.target for each in validation)
            chances = self.labels.chances(self.predict(validation))
            self._tuned_for_tags.copy_(torch.from_numpy(tag_thresholds(gold, chances)))

    @torch.no_grad()
    def temper(self, temperature: float) -> None:
        """Divide the logits, in the weights themselves so that every runtime gives the same probabilities."""
        for parameter in last_layer(self.network)[1].parameters():
            parameter.div_(temperature)

    def metric_names(self) -> Sequence[str]:
        return (*TAG_METRICS, *super().metric_names()) if self.takes_tags else super().metric_names()

    def use_tokenizer(self, tokenizer: Any, max_length: int) -> None:
        kind = TextEncoder if hasattr(tokenizer, "backend_tokenizer") else PythonTextEncoder
        self.encoder = kind(tokenizer, max_length, keeps_end=tokenizer.truncation_side == "left")
        if isinstance(self.network, nn.Module):
            self._padding_matters = padding_matters(self.network, self.encoder, self.backbone)

    def store_vectors(self) -> None:
        """For as long as the encoder's weights stay as they are, keep each text's vector in the user's cache."""
        self._frozen_vectors = StoredVectors(self.network.base_model)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_encoder and hasattr(self, "network"):
            self.network.base_model.eval()
        return self

    def save(self, folder: Path) -> None:
        if (thresholds := self.tag_thresholds) is not None:
            setattr(self.network.config, TAG_THRESHOLDS, thresholds)
        save_pretrained(folder, self.network, self.encoder.tokenizer)
        decision = self.decision
        rules = ClassifierRules(decision.positive_label, decision.threshold, self.clean, self.encoder.keeps_end)
        write_rules(folder, rules)

    def load(self, folder: Path) -> None:
        self.network, self._frozen_vectors, self._tuned_for_tags = self._load_network(folder), None, None
        self._lower_states = None
        rules = read_rules(folder, required=bool(self.clean) or self.decision.threshold is not None)
        tokenizer = load_tokenizer(folder, truncation_side="left" if rules.keeps_end else "right")
        self.use_tokenizer(tokenizer, tokenizer.model_max_length)
        self.clean = rules.clean
        self.decision.start(self.labels, rules.threshold)
        add_cleaning(self.encoder.backend, self.clean)

    def _load_network(self, folder: Path) -> Any:
        return load_network(AUTO_CLASS, folder, use_safetensors=True)

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        return self.encoder.encode(texts)

    @property
    def pools_by_mean(self) -> bool:
        return bool(self.network.config.model_type == "modernbert" and self.network.config.classifier_pooling == "mean")

    def classify(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Output:
        if can_pack(self.network.base_model):
            read = partial(mean_states if self.pools_by_mean else read_states, self.network.base_model)
            if word_vectors is None and self._frozen_vectors is not None:
                vectors = self._frozen_vectors.vectors(tokens, read, self.device)
            elif word_vectors is None and self._lower_states is not None and self.device.type == "cpu":
                vectors = self._read_tuned_layers(tokens, self._lower_states)
            else:
                vectors = read(tokens, word_vectors)
            return Output(self.head_logits(vectors), vectors)
        forward = without_padding if self._padding_matters else logits_and_vectors
        return Output(*forward(self.network, tokens, word_vectors))

    def _read_tuned_layers(self, tokens: Sequence[Tokens], lower: VectorCache) -> Tensor:
        base = self.network.base_model
        depth = max(0, base.config.num_hidden_layers - (self.tuned_layers or 0))
        # Gradient checkpointing asks for the gradient of the embeddings, whose graph the kept states would hold.
        with torch.no_grad():
            states = lower.states(tokens, partial(first_states, base, depth=depth), self.device)
        return last_states(base, tokens, True, states, depth)

    def head_logits(self, vectors: Tensor) -> Any:
        network = self.network
        if network.config.model_type == "bert":
            return network.classifier(network.dropout(network.base_model.pooler(vectors[:, None])))
        if network.config.model_type == "deberta-v2":
            return network.classifier(network.dropout(network.pooler(vectors[:, None])))
        if network.config.model_type == "distilbert":
            return network.classifier(network.dropout(network.pre_classifier(vectors).relu()))
        if network.config.model_type == "modernbert":
            return network.classifier(network.drop(network.head(vectors)))
        return network.classifier(vectors[:, None])
