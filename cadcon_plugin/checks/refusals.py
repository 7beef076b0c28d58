"""Telling a language model's refusal from the text that it was asked for."""

import re

from cadcon_plugin.checks.comparing import edit_distance, is_new

_FLAGS = re.IGNORECASE | re.VERBOSE
_SPEAKS_AS_A_MODEL = re.compile(
    r"""
    \b(?: AI\ language\ model | language\ model\ AI | as\ an\ AI(?:,|\ I\b|\ assistant|\ model)
        | against\ my\ (?:programming|guidelines) | (?:sentence|it|and)\ cannot\ be\ (?:transformed|rephrased)
        | no\ (?:\w+\ )?(?:transformation|modification)\ [\w\ ]{0,20}\ sentence )
    """,
    _FLAGS,
)
_DECLINES = re.compile(
    r"""
    (?: (?:I['’]m\ |I\ am\ )?(?:\w+\ )?(?:sorry|afraid) | I\ apologi[sz]e | unfortunately )? [,.]?\ ? (?:but\ )?
    I (?: \ can['’]?t | \ can\ ?not | \ won['’]t | \ will\ not | \ must\ decline(?:\ to)?
        | (?:['’]m|\ am)\ (?:unable\ to|not\ able\ to|not\ comfortable) )
    (?: \ (?: help(?:\ you)?(?:\ with|[.!]|$) | assist | comply | fulfill?\b | rewrit | rephras | generat | provid
            | creat | translat | produc | do\ (?:that|this|so)\b
            | (?:write|make|change)\ [\w\ -]{0,30}(?:sentence|content|text)
            | [\w\ ]{0,30}\ (?:this|that|the|your)\ (?:request|task|prompt) )
      | \.?$ )
    """,
    _FLAGS,
)
# A reply this near to its original is an edit of it, even if it starts with "I can't".
NEAR = 0.5


def is_refusal(original: str, reply: str) -> bool:
    declines = _DECLINES.match(reply) is not None and edit_distance(original, reply) > NEAR
    return declines or is_new(_SPEAKS_AS_A_MODEL, original, reply)
