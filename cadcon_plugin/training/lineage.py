"""The pretrained models that a trained one started from or learnt from."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from cadcon_plugin.encoder.model_terms import Terms, read_card, terms_of
from cadcon_plugin.models.saved_blend import MEMBERS
from cadcon_plugin.storage.run_files import is_run

CARD_KEY = "cadcon_lineage"
"""In the header of our cards, so that a model that starts from one of ours inherits the list."""
_STARTS = ("backbone", "runs")
_TEACHERS = (
    *("model", "masked_lm", "encoder", "forward_model", "backward_model"),
    *("judge", "second_judge", "filler", "flip_classifier", "flip_nli"),
)


@dataclass(frozen=True)
class Lineage:
    """The weights of `started_from` are in the model. `learnt_from` wrote, chose or labelled its training texts."""

    started_from: tuple[Terms, ...] = ()
    learnt_from: tuple[Terms, ...] = ()

    @classmethod
    def of_config(cls, config: Mapping[str, Any], loaded: Iterable[str] = ()) -> Self:
        """`loaded` names the models that training used, among them defaults that the config leaves open."""
        parts = [config["model"], config.get("augmenters", [])]
        starts = [cls.of_model(name) for _, name in _named(parts, _STARTS)]
        started_from = _distinct(terms for start in starts for terms in start.started_from)
        inherited = [terms for start in starts for terms in start.learnt_from]
        known = {name for _, name in _named(parts, _STARTS)} | {terms.name for terms in (*started_from, *inherited)}
        teachers = []
        for holder, name in [*_named(parts, _TEACHERS), *(({}, name) for name in sorted(loaded))]:
            if holder.get("type") == "openai":
                teachers.append(Terms(name, "the terms of the service that ran it"))
            elif name not in known:
                teachers += cls.of_model(name).everything
            known.add(name)
        return cls(started_from, _distinct([*inherited, *teachers], without=started_from))

    @classmethod
    def of_model(cls, name: str) -> Self:
        """Of one of our runs or models, what its card lists. Of any other model, that model."""
        path = Path(name)
        if is_run(path):
            name = str(path / "model")
        elif (path.parent / MEMBERS).exists():
            # A blend's members have no cards of their own.
            name = str(path.parent)
        return cls.in_card(name) or cls((terms_of(name),))

    @classmethod
    def in_card(cls, name: str) -> Self | None:
        with suppress(KeyError, TypeError):
            listed = read_card(name)[0][CARD_KEY]
            return cls(tuple(map(_terms, listed["started_from"])), tuple(map(_terms, listed["learnt_from"])))
        return None

    @property
    def everything(self) -> tuple[Terms, ...]:
        return self.started_from + self.learnt_from

    def for_card(self) -> dict[str, Any]:
        return {role: list(map(_stated, models)) for role, models in vars(self).items()}


def _named(config: Any, keys: tuple[str, ...]) -> Iterator[tuple[Mapping[str, Any], str]]:
    """Each name of a model under one of `keys`, at any depth, with the settings that hold it."""
    if isinstance(config, list):
        for item in config:
            yield from _named(item, keys)
    elif isinstance(config, Mapping):
        for key, value in config.items():
            items = value if isinstance(value, list) else [value]
            if key in keys:
                yield from ((config, name) for name in items if isinstance(name, str) and name != "none")
            yield from _named(value, keys)


def _distinct(models: Iterable[Terms], without: Iterable[Terms] = ()) -> tuple[Terms, ...]:
    left_out = {terms.name for terms in without}
    return tuple(terms for terms in dict.fromkeys(models) if terms.name not in left_out)


def _stated(terms: Terms) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(terms).items() if value}


def _terms(stated: Any) -> Terms:
    values: Any = {key: tuple(value) if isinstance(value, list) else value for key, value in dict(stated).items()}
    return Terms(**values)
