"""Our split of the sexism data. The paper's is not published; docs/data.md describes this one."""

import re
from collections import defaultdict

from cadcon_plugin.catalogue.files import Record, records
from cadcon_plugin.catalogue.sets import rewrites_alone
from cadcon_plugin.storage.files import digest

HELD_OUT = 130
MIN_JACCARD = 0.3

# The originals hide handles as MENTION123 and the rewrites do not, which would give a rewrite's label away.
_HANDLE = re.compile(r"MENTION\d+|@\w+")
_URL = re.compile(r"https?://\S+")
# This decides which rows the split has, so it cannot follow the checks' patterns as they improve.
_REFUSAL = re.compile(
    r"\bAI language model|language model AI|\bas an AI\b|cannot be transformed"
    r"|\bI cannot (complete|do that|fulfill|perform|provide|comply|generate)",
    re.IGNORECASE,
)


def rows(rewriter: str, split: str) -> list[Record]:
    """`rewriter` picks the rewrites of the train split. The others always have people's."""
    if split.endswith("_rewrites"):
        return rewrites_alone(rows("human", split.removesuffix("_rewrites")))
    posts = {row["id"]: row for row in records("cmsb/sexism_data.csv", named=("sexist", "of_id"))}
    texts = {identifier: _normalise(post["text"]) for identifier, post in posts.items()}
    human: dict[str, str] = {}
    for identifier, post in posts.items():
        flips = post["of_id"] in posts and (posts[post["of_id"]]["sexist"], post["sexist"]) == ("True", "False")
        if flips and texts[identifier].casefold() != texts[post["of_id"]].casefold():
            human.setdefault(post["of_id"], texts[identifier])
    chatgpt = _chatgpt_rewrites(texts)

    originals = sorted((identifier for identifier, post in posts.items() if post["of_id"] == "-1"), key=digest)
    seen: set[str] = set()

    def distinct(identifiers: list[str]) -> list[str]:
        kept = []
        for identifier in identifiers:
            if (key := " ".join(texts[identifier].casefold().split())) not in seen:
                seen.add(key)
                kept.append(identifier)
        return kept

    sexist = distinct([each for each in originals if each in human])
    other = distinct([each for each in originals if posts[each]["sexist"] == "False"])
    held_out = [each for each in sexist if each not in chatgpt][: 2 * HELD_OUT]
    if split == "train":
        chosen = [each for each in sexist if each not in held_out]
        chosen += [each for each in other if each in chatgpt][: len(chosen)]
    else:
        part = slice(0, HELD_OUT) if split == "test" else slice(HELD_OUT, 2 * HELD_OUT)
        chosen = held_out[part] + [each for each in other if each not in chatgpt][part]

    if split != "train" or rewriter == "human":
        rewrites = human
    else:
        rewrites = {each: text for each, text in chatgpt.items() if each in human or rewriter == "chatgpt_both"}
    return [
        {
            "id": each,
            "text": texts[each],
            "label": "sexist" if each in human else "non-sexist",
            "counterfactual": rewrites.get(each, ""),
            "counterfactual_label": "non-sexist" if each in human else "sexist",
        }
        for each in sorted(chosen, key=digest)
    ]


def _chatgpt_rewrites(texts: dict[str, str]) -> dict[str, str]:
    """By the original's id. Refusals and copies are left out, as are rows whose id leads to an unrelated post."""
    usable = defaultdict(list)
    for row in records("cmsb_llm/paired_cads.csv", named=("original_id",)):
        original = texts.get(row["original_id"])
        if original is None:
            continue
        rewrites = [_normalise(row[f"{writer}_text"]) for writer in ("chatgpt", "polyjuice", "flant5")]
        related = any(_jaccard(original, rewrite) >= MIN_JACCARD for rewrite in rewrites)
        if related and rewrites[0].casefold() not in ("", original.casefold()) and not _REFUSAL.search(rewrites[0]):
            usable[row["original_id"]].append(rewrites[0])
    return {identifier: rewrites[0] for identifier, rewrites in usable.items()}


def _normalise(text: str) -> str:
    return _HANDLE.sub("@user", _URL.sub("http", text)).strip()


def _jaccard(first: str, second: str) -> float:
    words, others = (set(re.findall(r"\w+", text.casefold())) for text in (first, second))
    return len(words & others) / max(1, len(words | others))
