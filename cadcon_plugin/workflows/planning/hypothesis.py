"""The sentence beside which a model of entailment reads each text, from what the user says of the labels."""

import re
from collections.abc import Sequence

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.checks.judges import in_words, spaced
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import count_labels

_LACK_OF_SOMETHING = re.compile(r"(0|n|no|non|not|none|neutral|other|others|false|off)\b", re.IGNORECASE)
_MOST_WORDS = 48


def hypothesis_for(examples: Sequence[Example], hints: Hints) -> str | None:
    """What each text is read against. Of two labels it names one, since a text entails that or does not."""
    if any(example.text_pair for example in examples):
        return None
    counts, task = count_labels(examples), re.findall(r"\w+", (hints.task or "").lower())
    names = {label: spaced(hints.label_names.get(label, label)) for label in counts}

    def described(label: str) -> str:
        return ": ".join(filter(None, [in_words(names[label]), hints.descriptions.get(label, "").strip().rstrip(".")]))

    def preference(label: str) -> tuple[bool, ...]:
        return bool(_LACK_OF_SOMETHING.match(names[label])), label not in hints.descriptions, names[label] not in task

    labels = list(filter(described, sorted(counts)))
    parts = list(map(described, sorted(labels, key=preference)[:1] if len(counts) == 2 else labels))
    if len(" ".join(parts).split()) > _MOST_WORDS:
        parts = [" ".join(part.split()[: _MOST_WORDS // len(parts)]) for part in parts]
    if not parts:
        return hints.task and f"This example is about {hints.task}."
    return f"This example is {' or '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}."
