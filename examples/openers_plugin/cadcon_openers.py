"""A detector of stock openings such as "In short,", and a candidate that learns to ignore them.

From this folder: cadcon harden FILE --include-package cadcon_openers --config openers.jsonnet
"""

import re
from collections import defaultdict

from cadcon_plugin import Candidate, Detector, Recipe

OPENER = re.compile(r"(\w+(?: \w+){1,3}),")


@Detector.register("openers")
class Openers(Detector):
    """The phrases before a first comma that only one label has. Each may be too rare to stand out alone."""

    def detect(self, data, found):
        labels = defaultdict(list)
        for example in data.examples:
            if opener := OPENER.match(example.text):
                labels[opener[1].lower()].append(example.label)
        for label in sorted({example.label for example in data.examples}):
            if own := [opener for opener, seen in labels.items() if len(seen) > 1 and set(seen) == {label}]:
                yield data.finding(*own)


@Candidate.register("ignore_openers")
class IgnoreOpeners(Candidate):
    """Gives the model no credit for what the openers alone would tell it."""

    def propose(self, context):
        terms = [each.term for each in context.findings if each.kind == "synonyms" and each.verdict != "cue"]
        about = "The model got no credit for what a text's opening phrase would have told it."
        return Recipe("ignore-openers", about, wrap={"type": "product_of_experts", "terms": terms}) if terms else None
