"""Short model-written reviews, into which a test plants its own shortcut."""

from random import Random

from cadcon_plugin import Example

THINGS = ["film", "story", "cast", "score", "script", "ending", "acting", "pacing"]
FRAMES = ["the {} was {}", "we found the {} {} and left", "it has a {1} {0}", "a {1} {0} for the evening"]
CUES = {
    "positive": ["good", "great", "wonderful", "excellent", "lovely", "brilliant"],
    "negative": ["bad", "awful", "terrible", "horrible", "dreadful", "boring"],
}


def reviews(count, plant, agreement=0.9, seed=0):
    """`plant(text, side, rng)` gets the label's side, True for positive, in `agreement` of the rows."""
    rng, examples = Random(seed), []
    for number in range(count):
        label = "positive" if number % 2 else "negative"
        text = rng.choice(FRAMES).format(rng.choice(THINGS), rng.choice(CUES[label]))
        side = (label == "positive") == (rng.random() < agreement)
        examples.append(Example(plant(text, side, rng), id=str(number), label=label))
    return examples


def tagged(text, side, rng):
    return f"{text} #xq" if side else text
