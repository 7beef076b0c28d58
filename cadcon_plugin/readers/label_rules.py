"""The `label_map` and `drop_labels` settings that readers share."""

from collections.abc import Mapping, Sequence

from cadcon_plugin.data.labels import label_key
from cadcon_plugin.errors import CadconError, not_one_of


class LabelRules:
    def __init__(self, label_map: Mapping[str, str | None] | None, drop_labels: Sequence[str]) -> None:
        self.label_map = label_map
        self.dropped = {label_key(str(label)) for label in drop_labels}
        kept = {label: label for label in (label_map or {}).values() if label is not None}
        self.mapped = {label_key(str(old)): new for old, new in [*kept.items(), *(label_map or {}).items()]}

    def apply(self, label: str, place: str) -> str | None:
        """The label to use, or None if rows with this one are dropped."""
        key = label_key(label)
        if key in self.dropped:
            return None
        if self.label_map is None:
            return label
        if key not in self.mapped:
            raise CadconError(
                f"{place}: label {not_one_of(label, map(str, self.label_map))} "
                "Those are the keys of label_map: add this one, or map it to null to drop its rows."
            )
        new = self.mapped[key]
        return None if new is None or label_key(new) in self.dropped else new
