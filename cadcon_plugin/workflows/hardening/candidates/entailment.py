"""The candidate that starts from what the labels mean."""

import math
import re
from collections.abc import Sequence

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.config.types import Count, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import count_labels, has_tags
from cadcon_plugin.encoder.pretrained import load_tokenizer
from cadcon_plugin.text.language import is_english
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext, Outlook
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.plan import BATCH_SIZE, estimate_tokens, has_few_rows
from cadcon_plugin.workflows.planning.recipes import HALF_PRECISION, Recipe

_LACK_OF_SOMETHING = re.compile(r"(no|non|not|none|neutral|other|others|false|off)\b", re.IGNORECASE)
_MOST_WORDS = 48
_MOST_TOKENS = 512
# In epochs of MiniLM-L6, for twelve layers of which six are tuned.
_WORK_OF_AN_EPOCH, _WORK_OF_THE_HEAD = 1.6, 1.2


def hypothesis_for(examples: Sequence[Example], hints: Hints) -> str | None:
    """What each text is read against. Of two labels it names one, since a text entails that or does not."""
    if any(example.text_pair for example in examples):
        return None
    counts = count_labels(examples)
    names = {label: " ".join(re.split(r"[\s_-]+", hints.label_names.get(label, label))).lower() for label in counts}
    labels = [label for label in sorted(counts) if label in hints.descriptions or re.search(r"[a-z]{2}", names[label])]
    if len(counts) == 2:
        labels.sort(key=lambda each: (bool(_LACK_OF_SOMETHING.match(names[each])), each not in hints.descriptions))
        del labels[1:]

    def described(label: str) -> str:
        words = hints.descriptions.get(label, "").strip().rstrip(".")
        return ": ".join(filter(None, [names[label] if re.search(r"[a-z]{2}", names[label]) else "", words]))

    parts = list(map(described, labels))
    if len(" ".join(parts).split()) > _MOST_WORDS:
        parts = [" ".join(part.split()[: _MOST_WORDS // len(parts)]) for part in parts]
    if not parts:
        return hints.task and f"This example is about {hints.task}."
    return f"This example is {' or '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}."


@Candidate.register("entailment")
class Entailment(Candidate):
    """Tunes the last layers of a model of entailment (NLI), which reads each text beside what the labels mean.

    It gets the remedies and any rewrites, and about `steps` steps. It is for English texts with at most `max_labels`
    labels, unless the user names a backbone or passes --encoder none. `head_start` is added to its validation score.
    """

    def __init__(
        self,
        backbone: str = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33",
        tuned_layers: Count = 6,
        learning_rate: Positive = 1e-4,
        steps: Count = 100,
        max_labels: Count = 8,
        head_start: NonNegative = 0.0,
    ) -> None:
        self.backbone = backbone
        self.tuned_layers = tuned_layers
        self.learning_rate = learning_rate
        self.steps = steps
        self.max_labels = max_labels
        self.head_start = head_start

    def _epochs(self, outlook: Outlook) -> int:
        """0 where it does not apply."""
        train = outlook.data.train
        if outlook.backbone_is_named or outlook.hints.encoder == NO_ENCODER or has_few_rows(train) or has_tags(train):
            return 0
        if len(count_labels(train)) > self.max_labels or not is_english(each.text for each in train):
            return 0
        return min(outlook.epochs, max(2, round(self.steps / math.ceil(len(train) / BATCH_SIZE))))

    def work(self, outlook: Outlook) -> float:
        train, epochs = outlook.data.train, self._epochs(outlook)
        return epochs and (_WORK_OF_THE_HEAD + _WORK_OF_AN_EPOCH * epochs) * (1 + count_rewrites(train) / len(train))

    def propose(self, context: CandidateContext) -> Recipe | None:
        if not (epochs := self._epochs(context.outlook)):
            return None
        if download := download_of(self.backbone):
            messages.say_once(f"To download: {download}.")
        try:
            load_tokenizer(self.backbone)
        except CadconError as error:
            messages.warn(f"{error}\nSo the candidate entailment is left out.")
            return Recipe("entailment", "A model of entailment.", why_not="its model could not be loaded")
        hypothesis, remedies = hypothesis_for(context.data.train, context.hints), context.remedies
        length = context.baseline.config["model"]["max_length"] + estimate_tokens(Example(hypothesis or ""))
        model = {"backbone": self.backbone, "tuned_layers": self.tuned_layers, "hypothesis": hypothesis, "dropout": 0}
        weights = context.baseline.config["model"]["class_weights"] or "balanced"
        reading = f", reading each text beside “{hypothesis}”" if hypothesis else "."
        return Recipe(
            "entailment",
            f"A model that had learnt what follows from a text was tuned{reading}{remedies.in_words()}",
            wrap=remedies.against_style("product_of_experts"),
            augmenters=remedies.deal(),
            model=model | {"max_length": min(length, _MOST_TOKENS), "class_weights": weights},
            trainer={"epochs": epochs, "learning_rate": self.learning_rate, "fit_head": True, **HALF_PRECISION},
            head_start=self.head_start * context.baseline_is_minilm,
            epochs_of_work=self.work(context.outlook),
        )
