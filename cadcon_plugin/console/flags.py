"""Naming a setting in a message as the user gives it."""

from cadcon_plugin.console.errors import flag_words, settings_with_flags


def named(setting: str, flag: str | None = None) -> str:
    """Its flag, if the running command has one, and otherwise its key. `flag` is for a flag with another name."""
    flag = flag or setting
    return flag_words(flag, None)[0] if flag in settings_with_flags.get() else setting
