"""Telling a translator which languages to go between. Each family of models is told in another way."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, did_you_mean, listing


class _Language(NamedTuple):
    name: str
    own_name: str
    long_codes: tuple[str, ...]
    """As NLLB and Marian write it."""


_LANGUAGES = {
    "ar": _Language("Arabic", "العربية", ("arb_Arab", "ara")),
    "de": _Language("German", "Deutsch", ("deu_Latn", "deu")),
    "en": _Language("English", "English", ("eng_Latn", "eng")),
    "es": _Language("Spanish", "español", ("spa_Latn", "spa")),
    "fr": _Language("French", "français", ("fra_Latn", "fra")),
    "it": _Language("Italian", "italiano", ("ita_Latn", "ita")),
    "ja": _Language("Japanese", "日本語", ("jpn_Jpan", "jpn")),
    "nl": _Language("Dutch", "Nederlands", ("nld_Latn", "nld")),
    "pt": _Language("Portuguese", "português", ("por_Latn", "por")),
    "ru": _Language("Russian", "русский", ("rus_Cyrl", "rus")),
    "zh": _Language("Chinese", "中文", ("zho_Hans", "cmn_Hans")),
}
_T5_FAMILY = ("t5", "mt5", "umt5", "longt5", "t5gemma", "t5gemma2", "switch_transformers")
_T5_PROMPT = "translate {source} to {target}: {text}"
_MADLAD_MARK = "<2en>"
_LONGEST_CODE = 3


@dataclass(frozen=True)
class Direction:
    template: str = "{text}"
    generation: dict[str, int] = field(default_factory=dict)
    """Arguments of `generate` that make the reply start with the target's code."""

    def prompt(self, sentence: str) -> str:
        return self.template.replace("{text}", sentence)


def language_name(code: str) -> str:
    return _LANGUAGES[code].name if code in _LANGUAGES else code


def set_direction(network: Any, tokenizer: Any, source: str, target: str, prompt: str | None) -> Direction:
    """It also sets the source language of a tokenizer that marks it."""
    model, vocabulary = network.name_or_path, tokenizer.get_vocab()
    if hasattr(tokenizer, "src_lang"):
        special = {token: vocabulary[token] for token in tokenizer.all_special_tokens if token[0].isalpha()}
        codes = getattr(tokenizer, "lang_code_to_id", special)
        tokenizer.src_lang = _required_code(source, codes, model)
        # The first mBART starts with the code. Later models put it after a start token.
        starts = network.generation_config.decoder_start_token_id in (None, *codes.values())
        place = "decoder_start_token_id" if starts else "forced_bos_token_id"
        return Direction(
            _worded(prompt or "{text}", source, target), {place: codes[_required_code(target, codes, model)]}
        )
    if prompt is None:
        if _MADLAD_MARK in vocabulary:
            codes = [token[2:-1] for token in vocabulary if token.startswith("<2") and token.endswith(">")]
            return Direction(f"<2{_required_code(target, codes, model)}> {{text}}")
        if network.config.model_type not in _T5_FAMILY:
            return _marian_direction(vocabulary, target, model)
    for language in (source, target):
        _check_alphabet(tokenizer, language, model)
    return Direction(_worded(prompt or _T5_PROMPT, source, target))


def _marian_direction(vocabulary: Collection[str], target: str, model: str) -> Direction:
    """A model for one pair of languages needs telling nothing."""
    codes = [token[2:-2] for token in vocabulary if token.startswith(">>") and token.endswith("<<")]
    if code := _code(target, codes):
        return Direction(f">>{code}<< {{text}}")
    if len(codes) > 1:
        messages.warn(
            f'"{model}" has no code for "{target}", so it chooses the language itself. '
            f"Name one of its own: {listing(sorted(codes), 12)}."
        )
    return Direction()


def _code(language: str, codes: Collection[str]) -> str | None:
    long_codes = _LANGUAGES[language].long_codes if language in _LANGUAGES else ()
    with_region = sorted(code for code in codes if code.startswith(f"{language}_"))
    return next((code for code in (language, *long_codes, *with_region) if code in codes), None)


def _required_code(language: str, codes: Collection[str], model: str) -> str:
    if code := _code(language, codes):
        return code
    raise CadconError(
        f'"{model}" has no language "{language}".{did_you_mean(language, list(codes))} '
        f"Set pivot and source to its own codes: {listing(sorted(codes), 8)}."
    )


def _worded(prompt: str, source: str, target: str) -> str:
    for placeholder, language in (("{source}", source), ("{target}", target)):
        if placeholder in prompt and len(language_name(language)) <= _LONGEST_CODE and language.islower():
            raise CadconError(
                f'The prompt needs a name for the language "{language}". '
                'Write it in English as the pivot or source, such as "Romanian".'
            )
        prompt = prompt.replace(placeholder, language_name(language))
    return prompt


def _check_alphabet(tokenizer: Any, language: str, model: str) -> None:
    """T5 has tokens for little but English, German, French and Romanian, and would make a blank of Chinese."""
    if language in _LANGUAGES and tokenizer.unk_token_id in tokenizer(_LANGUAGES[language].own_name)["input_ids"]:
        raise CadconError(
            f'"{model}" has no tokens for the letters of {language_name(language)}. '
            'Use another model, or another pivot, such as "de" or "fr".'
        )
