"""The `auto` reader, which is the default."""

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.readers.counterfactual import CounterfactualReader, flip_share


@DatasetReader.register("auto")
class AutoReader(CounterfactualReader):
    """`counterfactual` for a file that has rewrites, and `table` for one that has none."""

    pairs_required = False

    def groups_are_pairs(self, groups: list[list[Example]], source: str, column: str) -> bool:
        """A column called "group" may mean anything, so it pairs rows only if later rows flip the first one's label."""
        if self.named["group"]:
            return True
        paired = len(groups) > 1 and (flip_share(groups) or 0) >= 0.9
        if paired:
            messages.note(f'{source}: rows with the same "{column}" are read as an original and its rewrites.')
        return paired
