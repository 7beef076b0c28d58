"""Checking for NLTK's downloads."""

from cadcon_plugin.console.errors import CadconError


def require_nltk_data(resource: str, alternative: str = "") -> None:
    """`resource` is a path such as `corpora/wordnet`. Nothing is downloaded unasked."""
    import nltk

    for form in (f"{resource}/", f"{resource}.zip"):
        try:
            nltk.data.find(form)
        except LookupError:
            continue
        return
    name = resource.split("/")[1]
    raise CadconError(
        f"NLTK's {name} is not installed. Run `python -m nltk.downloader {name}`, "
        f"or set NLTK_DATA to a folder that holds it. {alternative}".strip()
    )
