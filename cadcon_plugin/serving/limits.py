"""How much the server takes on, and its refusals."""

from dataclasses import dataclass

from cadcon_plugin.console.errors import CadconError, setting_name


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 2_000_000
    max_batch: int = 256
    max_characters: int = 50_000
    max_waiting: int = 2048

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if type(value) is not int or value < 1:
                raise CadconError(f"{setting_name(name)} is {value!r}. Give a whole number of 1 or more.")


class Refusal(Exception):
    """A request that gets an HTTP error. The message is for its sender, and is never logged."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def overloaded() -> Refusal:
    return Refusal(429, "The server has too much work waiting. Try again shortly.")
