"""Jinja templates that lie beside the code that fills them."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template, select_autoescape


def load_template(package: str, name: str, **filters: Any) -> Template:
    environment = Environment(
        loader=PackageLoader(package, "."), autoescape=select_autoescape(), undefined=StrictUndefined
    )
    environment.trim_blocks, environment.lstrip_blocks = True, name.endswith(".html")
    environment.filters |= filters
    return environment.get_template(name)
