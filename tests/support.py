"""Tiny random models and small data for tests that download nothing."""

import csv
import json
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def write_csv(path, rows, **options):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n", **options).writerows(rows)
    return str(path)


def json_lines(source):
    text = source if isinstance(source, str) else source.read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def review_rows(count=24):
    """A header and rows of (text, label, counterfactual) that a tiny model can learn."""
    things = ["film", "story", "cast", "score", "script", "ending", "acting", "pacing"]
    frames = ["the {} was {}", "it has a {1} {0}", "a {1} {0} for the evening", "we found the {} {} and left"]
    rows = [["text", "label", "counterfactual"]]
    for index in range(count):
        thing, frame = things[index // 2 % 8], frames[index // 16 % 4] + " ." * (index // 64)
        word, opposite, label = ("good", "bad", "positive") if index % 2 else ("awful", "great", "negative")
        rows.append([frame.format(thing, word), label, frame.format(thing, opposite)])
    return rows


def _corpus():
    with open(ROOT / "cadcon_plugin/catalogue/samples/quickstart_train.csv", encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    return texts + [" ".join(row) for row in review_rows(64)] + ["It was positive negative great terrible very"] * 30


def tiny_tokenizer(byte_level):
    """WordPiece as in BERT, or byte-level BPE as in RoBERTa, with a vocabulary that is the same every time."""
    import re
    import string
    from collections import Counter

    from tokenizers import pre_tokenizers
    from transformers import BertTokenizer, RobertaTokenizer

    counts = Counter(word for text in _corpus() for word in re.findall(r"[a-z]+", text.lower()))
    words = [word for word, _ in counts.most_common(300)]
    if not byte_level:
        characters = string.ascii_lowercase + string.digits + string.punctuation
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{c}" for c in characters), *words]
        return BertTokenizer(vocab={piece: number for number, piece in enumerate(dict.fromkeys(pieces))})
    merges = list(dict.fromkeys(("Ġ" + word[:end], word[end]) for word in words for end in range(len(word))))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    pieces += [*map("".join, merges), "<mask>"]
    return RobertaTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}, merges=merges)


def save_tiny_backbone(folder, family):
    """A random two-layer masked language model of a transformers family such as `bert`."""
    import torch
    from transformers import AutoConfig, AutoModelForMaskedLM

    tokenizer = tiny_tokenizer(byte_level=family in ("roberta", "xlm-roberta", "camembert", "mpnet"))
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 130}
    sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 64, "initializer_range": 0.1}
    if family == "modernbert":
        sizes |= dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 2)
        # The second layer's window is then shorter than most texts.
        sizes["local_attention"] = 8
    if family == "deberta-v2":
        # Version 3, with so few buckets that most texts have far distances too.
        sizes |= {"relative_attention": True, "share_att_key": True, "position_biased_input": False}
        sizes |= {"norm_rel_ebd": "layer_norm", "pos_att_type": ["p2c", "c2p"], "position_buckets": 8}
        sizes |= {"pooler_hidden_size": 32, "type_vocab_size": 0}
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **sizes)
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
