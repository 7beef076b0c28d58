"""What a server's error means. Services agree on neither statuses nor codes, so their words decide."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from cadcon_plugin.llm.exchange import BYTES_IN_A_TOKEN, Request

BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|pass a valid API key|API key expired")
NO_CREDIT = re.compile(r"insufficient_quota|billing_not_active|billing_hard_limit")
DAILY_QUOTA = re.compile(r"sPerDay|-per-day")
UNSUPPORTED = re.compile(r"unsupported|not support|deprecated", re.I)
MODERATED = re.compile(
    r"content_filter|content_policy_violation|invalid_prompt|ResponsibleAIPolicy|PROHIBITED_CONTENT|Request blocked:"
    r"|Content Exists Risk|data_?inspection_?failed|requires moderation|flagged_input|(was|been) flagged",
    re.I,
)
TOO_LONG = re.compile(
    r"context[ _](length|size|window)|string_(above_max_length|too_long)|(prompt|input) is too long"
    r"|input token count.{0,40}exceeds|maximum model length|Request too large for",
    re.I,
)
# llama.cpp's requests share one context, and all of them fail when they fill it together.
CROWDED = re.compile(r"Context size has been exceeded")
_WINDOW = re.compile(r"(?:context length (?:is|of)(?: only)? |max_model_len=(?:max_total_tokens=)?)(\d+)")
_DELAY = re.compile(r"(?:retryDelay\W+|(?:retry|try again) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)", re.I)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def message_in(body: str) -> str:
    """Gemini wraps its error in a list, Ollama's may be a bare string, and vLLM's may have no wrapper."""
    with suppress(ValueError, TypeError, AttributeError, LookupError):
        value = json.loads(body)
        value = value[0] if isinstance(value, list) else value
        error = value.get("error") or value.get("choices", [{}])[0].get("error") or value
        return error if isinstance(error, str) else str(error["message"])
    return body


def window_filled_by_reply(body: str, request: Request) -> int | None:
    """The model's context, if `max_tokens` and not this prompt is why the two do not fit in it."""
    if not (request.max_tokens and (found := _WINDOW.search(body))):
        return None
    window, prompt_tokens = int(found[1]), len(request.prompt.encode()) / BYTES_IN_A_TOKEN
    return window if request.max_tokens >= window or request.max_tokens > window / 2 > prompt_tokens else None


def delay_asked(headers: Mapping[str, str], body: str) -> float | None:
    """In seconds: from any of the three headers that the official client reads, or else from the message."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    delays = [
        sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+) ?(ms|[hms])", delay.lower()))
        for delay in _DELAY.findall(body)
    ]
    return max(delays, default=None)
