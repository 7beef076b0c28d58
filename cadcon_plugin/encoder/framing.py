"""Tokenizers that put words of their own around each text, so that `pipeline` and ONNX need no code of ours."""

from typing import Any

from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing


def framed(tokenizer: Any, prefix: str = "", second_text: str = "") -> Any:
    """`prefix` goes before each text. A text that comes alone is read as the first of a pair with `second_text`."""
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    special = [
        {"id": name, "ids": encoding.ids, "tokens": encoding.tokens}
        for name, words in (("prefix", prefix), ("second", second_text))
        if words
        for encoding in [backend.encode(words.rstrip(), add_special_tokens=False)]
    ]

    def template(second: str | None) -> list[str]:
        encoding, pieces = backend.encode("a", second and "a"), []
        for number, token, type_id in zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True):
            if number is None:
                special.append({"id": f"t{token}", "ids": [token], "tokens": [backend.id_to_token(token)]})
            piece = f"t{token}:{type_id}" if number is None else f"{('$A', second)[number]}:{type_id}"
            if number is None or piece not in pieces:
                pieces += [f"prefix:{type_id}", piece] if number == 0 and prefix else [piece]
        return pieces

    backend.post_processor = TemplateProcessing(template("second" if second_text else None), template("$B"), special)
    shared = ("model_max_length", "model_input_names", "padding_side", "truncation_side", "split_special_tokens")
    # A family's own class would build its usual template in place of this one.
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, **tokenizer.special_tokens_map, **{name: getattr(tokenizer, name) for name in shared}
    )
