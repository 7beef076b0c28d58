"""Do the words that `predict --explain` ranks first matter more than random ones, and how long does it take?

python -m benchmarks.shortcuts.explanations RUN [DATA] [--texts 100]
"""

import argparse
import json
import time
from random import Random
from statistics import fmean

import cadcon_plugin
from benchmarks.harness import hardware
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.text.words import Word, delete_words, find_words

DELETED = 3
RANDOM_DRAWS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data", nargs="?", default="catalogue:tweeteval_hate/validation")
    parser.add_argument("--texts", type=int, default=100)
    options = parser.parse_args()
    run = cadcon_plugin.load(options.run, "cpu")
    texts = [example.text for example in fixed_sample(run.read(options.data), options.texts)]

    wall, processor = time.perf_counter(), time.process_time()
    explained = run.predict(texts, explain=True)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor

    def effect(cases):
        """Of (prediction, words to delete)."""
        pairs = list(zip(cases, run.predict([delete_words(old.text, words) for old, words in cases]), strict=True))
        return {
            "fall_in_probability": fmean(
                old.probabilities[old.label] - new.probabilities[old.label] for (old, _), new in pairs
            ),
            "answers_changed": fmean(old.label != new.label for (old, _), new in pairs),
        }

    rng = Random(0)
    first = [
        (each, [Word(word.text, word.start, word.end) for word in each.explanation[:DELETED]]) for each in explained
    ]
    words = [(each, find_words(each.text)) for each in explained]
    at_random = [(each, rng.sample(own, min(DELETED, len(own)))) for each, own in words * RANDOM_DRAWS]
    summary = {"hardware": hardware(), "texts": len(texts), "seconds": wall, "cpu_seconds": processor}
    print(json.dumps(summary | {"ranked_first": effect(first), "at_random": effect(at_random)}, indent=2))


if __name__ == "__main__":
    main()
