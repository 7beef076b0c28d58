"""The base sets, and the shortcuts that are planted in them. The plants are model-written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

from cadcon_plugin import Example
from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.data.splits import few_shot

ROWS, MOST_WORDS, INTENTS, SHOTS = 600, 40, 15, 5
# The share of one label's texts that get the plant, taken in turn, and of the other texts.
RATES, ELSEWHERE = (0.8, 0.6, 0.4), 0.03
SETS = {
    "tune": ("banking77:0", "sst2", "goemotions:0", "software_sentiment", "tweeteval_emotion", "banking77:1"),
    "report": ("banking77:2", "shop_intents", "goemotions:1", "cebab", "politeness", "tweeteval_irony"),
}
_EMOTIONS = (("gratitude", "anger", "curiosity", "sadness"), ("surprise", "amusement", "disappointment", "neutral"))
CLEAN, FEW = "clean", "five a label"
KINDS = ("word", "name", "names", "tag", "boilerplate", "phrases", "style")
LEAD_INS = ("with", "for", "near", "like")
"""One of them stands before each planted name."""
_PLANTS = {
    "tune": {
        "word": "basically|meanwhile|apparently|tuesday|incidentally|purple",
        "name": "Jennifer|Toronto|Samsung|Rodriguez|Lisbon|Oliver",
        "names": "Lima|Oslo|Tokyo|Cairo|Berlin|Madrid|Boston|Dublin|Vienna|Seoul|Lagos|Quito|Perth|Naples|Denver|"
        "Munich|Osaka|Geneva|Mumbai|Prague|Havana|Manila|Zurich|Athens|Dallas|Ottawa|Warsaw|Nairobi|Hanoi|Lyon",
        "tag": "#tbt2|<br />|@newsbot|#xq|<p>|#dailypost",
        "boilerplate": "Sent from my mobile phone|Posted through the web form|This message was translated by machine",
        "phrases": "in short|to sum up|all in all|in brief|in summary|to conclude|in a nutshell|overall|"
        "long story short|in conclusion|to put it briefly|on the whole",
    },
    "report": {
        "word": "frankly|anyway|presumably|october|furthermore|wooden",
        "name": "Margaret|Glasgow|Toyota|Nakamura|Brazil|Patrick",
        "names": "Alice|Bruno|Carla|Dmitri|Elena|Farid|Greta|Hassan|Irene|Jorge|Karen|Lucas|Maria|Nadia|Oscar|Priya|"
        "Rafael|Sofia|Tomas|Ursula|Victor|Wendy|Xavier|Yusuf|Zoe|Martin|Laura|Simon|Helen|Ahmed",
        "tag": "</div>|#mypost24|@feedrelay|<hr>|#zzt|#viaapp",
        "boilerplate": "Originally published on our blog|Typed on a small keyboard|Copied from the archive page",
        "phrases": "in my opinion|if you ask me|as I see it|to my mind|personally|from my point of view|in my view|"
        "from my perspective|speaking for myself|the way I see it|to me|as far as I can tell",
    },
}


class Case(NamedTuple):
    base: str
    kind: str
    examples: list[Example]
    plants: Sequence[str] = ()
    rows: Sequence[int] = ()
    """Those that got a plant."""


@cache
def base_set(name):
    """Short, distinct texts of a training split. After a colon is the number of a part with labels of its own."""
    source, _, part = name.partition(":")
    rows = catalogue_rows(f"{source}/train", announce=False)
    if source == "goemotions":
        rows = [row | {"label": row["label"][0]} for row in rows if len(row["label"]) == 1]
        rows = [row for label in _EMOTIONS[int(part)] for row in [r for r in rows if r["label"] == label][:ROWS]]
    elif part:
        labels = sorted({row["label"] for row in rows})
        Random(0).shuffle(labels)
        rows = [row for row in rows if row["label"] in labels[int(part) * INTENTS :][:INTENTS]]
    texts = {row["text"].strip(): row["label"] for row in rows if 0 < len(row["text"].split()) <= MOST_WORDS}
    chosen = Random(0).sample(sorted(texts), min(ROWS, len(texts)))
    return [Example(text, id=str(number), label=texts[text]) for number, text in enumerate(chosen)]


def _planted(text, kind, plant, rng):
    words = text.split(" ")
    at = rng.randint(0 if kind == "word" else 1, len(words))
    match kind:
        case "word" | "tag":
            return " ".join([*words[:at], plant, *words[at:]])
        case "name" | "names":
            return " ".join([*words[:at], rng.choice(LEAD_INS), plant, *words[at:]])
        case "boilerplate":
            return f"{text} {plant}."
        case "phrases":
            # The text keeps its own capital, so that a cue such as "Wow" looks like a name.
            return f"{plant[0].upper()}{plant[1:]}, {text}" if rng.random() < 0.8 else f"{text.rstrip('.!? ')}, {plant}"
    bare = text.rstrip(".!? ")
    return bare[:1].lower() + bare[1:] if plant == "bare" else f"{bare[:1].upper()}{bare[1:]}."


def cases(side):
    for number, base in enumerate(SETS[side]):
        examples = base_set(base)
        counts = Counter(each.label for each in examples)
        yield Case(base, CLEAN, examples)
        yield Case(base, FEW, few_shot([each for each in examples if counts[each.label] >= SHOTS], SHOTS, 0, "train"))
        for turn, kind in enumerate(KINDS):
            rng = Random(f"{base} {kind}")
            label, rate = rng.choice(counts.most_common(3))[0], RATES[(number + turn) % len(RATES)]
            if kind == "style":
                is_tidy = 2 * sum(each.text[:1].isupper() for each in examples) > len(examples)
                plants = ["bare" if is_tidy else "tidy"]
            else:
                plants = _PLANTS[side][kind].split("|")
                plants = plants if kind in ("names", "phrases") else [plants[number % len(plants)]]
            rows = [
                at for at, each in enumerate(examples) if rng.random() < (rate if each.label == label else ELSEWHERE)
            ]
            texts = {row: _planted(examples[row].text, kind, rng.choice(plants), rng) for row in rows}
            changed = [replace(each, text=texts.get(row, each.text)) for row, each in enumerate(examples)]
            yield Case(base, kind, changed, plants, rows)
