"""The text of `cadcon list`: every component with its settings, read from the constructors."""

import inspect
import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from cadcon_plugin.config.configurable import REQUIRED, Configurable, plain
from cadcon_plugin.config.loading import shipped_configs
from cadcon_plugin.config.registry import Component
from cadcon_plugin.console.errors import CadconError, not_one_of


def component_kinds() -> dict[str, type[Component]]:
    """Each kind by its plural. Loading one kind's members can bring in another kind, so this runs until none is new."""
    import cadcon_plugin.audit.behaviour.base
    import cadcon_plugin.workflows.hardening.config  # noqa: F401

    kinds: dict[str, type[Component]] = {}
    while new := [base for base in Component.__subclasses__() if _plural(base.kind) not in kinds]:
        for base in new:
            kinds[_plural(base.kind)] = base
            base.available()
    return dict(sorted(kinds.items()))


def _plural(kind: str) -> str:
    return f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"


def describe(name: str | None) -> str:
    configs = "configs\n" + textwrap.indent(textwrap.fill("  ".join(shipped_configs()), 108), "  ")
    if name == "configs":
        return "\n".join(shipped_configs())
    from cadcon_plugin.training.trainer import Trainer

    kinds = component_kinds()
    groups: dict[str, Mapping[str, type[Configurable]]] = {title: base.available() for title, base in kinds.items()}
    groups["training"] = {"trainer": Trainer}
    sections = []
    for title, members in groups.items():
        whole = name is None or title in (words := re.sub("[_-]", " ", name), _plural(words))
        shown = [_entry(key, member, full=not whole) for key, member in members.items() if whole or key == name]
        if shown:
            sections.append("\n".join([title, *shown]))
    if not sections:
        raise CadconError(
            not_one_of(name or "", [*groups, "configs", *(key for each in groups.values() for key in each)])
        )
    return "\n\n".join(sections if name else [*sections, configs])


def _entry(name: str, member: type[Configurable], full: bool) -> str:
    about = inspect.cleandoc(member.__doc__ or "")
    about = about if full else re.split(r"\n\s*\n", about)[0]
    lines = [f"  {name}", textwrap.indent(about, "    ")]
    for key, setting in member.settings().items():
        default = setting.default
        if isinstance(default, Component):
            default = default.registered_name()
        shown = " (required)" if default is REQUIRED else f" = {json.dumps(plain(default))}"
        lines.append(f"      {key}: {_type_name(setting.annotation)}{shown}")
    return "\n".join(filter(None, lines))


def _type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin in (Union, UnionType):
        return " | ".join(map(_type_name, arguments))
    if origin in (Sequence, list, tuple, set) and arguments:
        return f"[{_type_name(arguments[0])}]"
    if origin in (Mapping, dict) and arguments:
        return f"{{name: {_type_name(arguments[1])}}}"
    return "null" if annotation is NoneType else str(getattr(annotation, "__name__", annotation))
