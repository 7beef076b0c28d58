"""NumPy's numbers as Python's own, which JSON and `random` insist on."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def plain_number(value: Any) -> Any:
    """Anything but a scalar of NumPy or torch is given back as it is."""
    return value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value


def with_plain_numbers(function: Callable[P, T]) -> Callable[P, T]:
    """For a public function whose numbers go elsewhere than into a config."""

    @wraps(function)
    def converting(*args: Any, **kwargs: Any) -> T:
        return function(*map(plain_number, args), **{name: plain_number(value) for name, value in kwargs.items()})

    return converting
