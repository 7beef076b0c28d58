"""The seven tasks: which rows every method gets, and which it is scored on."""

from functools import cache

from benchmarks import jobs
from cadcon_plugin.console import messages
from cadcon_plugin.data.splits import split_by_group
from cadcon_plugin.readers.sources import read_source
from cadcon_plugin.workflows.hardening.asking import in_asking_order

# Each set of the catalogue, with its name in the tables and what `harden` is given as `--task`.
TASKS = {
    "disasters": ("Disasters", "whether a tweet is about a disaster"),
    "shop_intents": ("Intents", "a customer's intent"),
    "software_sentiment": ("Software", "sentiment"),
    "youtube_spam": ("Spam", "spam"),
    "stance": ("Stance", "stance"),
    "politeness": ("Politeness", "politeness"),
    "amazon_reviews": ("Reviews", "sentiment"),
}
SEEDS = (1, 2, 3)
ANSWERS = 50
EPOCHS, MAX_LENGTH, HELD_OUT = 2, 128, 0.2


@cache
def read(task, split):
    with messages.muted():
        return read_source(f"catalogue:{task}/{split}", {}).examples


class Job(jobs.Job):
    def split(self):
        """Training and validation rows, as `harden` parts them."""
        return split_by_group(read(self.task, "train"), HELD_OUT, self.seed)

    def answers(self, count=ANSWERS):
        """The first texts that `harden` asks about, with their published labels."""
        return in_asking_order(read(self.task, "target_labelled"), self.seed)[:count]
