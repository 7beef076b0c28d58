"""The interface of a behaviour suite."""

from random import Random

from cadcon_plugin.config.registry import Component


class Suite(Component):
    """An edit that should leave a text's label as it is. Define `edit`, and every audit of a model runs it:

        @Suite.register("signature")
        class Signature(Suite):
            def edit(self, text, rng):
                return text + " Sent from my phone"

    The constructor's arguments are its settings, and each needs a default.
    """

    kind = "suite"
    builtins = "cadcon_plugin.audit.behaviour"

    def edit(self, text: str, rng: Random) -> str | None:
        """The edited text, or None if this suite has nothing to change in it. Draw only from `rng`."""
        raise NotImplementedError(f"{type(self).__name__} must define edit(text, rng).")
