"""From each public set's files to rows with the usual column names."""

import tarfile
from pathlib import Path, PurePosixPath

from cadcon_plugin.catalogue.files import Record, data_dir, records
from cadcon_plugin.console.errors import CadconError, import_extra
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.files import digest, seed_from
from cadcon_plugin.tables.reading import Layout, open_table

_FILE_NAMES = {"train": "train", "validation": "dev", "test": "test"}
_STARS = {"1": "negative", "2": "negative", "4": "positive", "5": "positive"}
_QUICKSTART_ANSWERS = 50
_MIXTRAL = "imdb_llm/mixtral_56b-20240514/sentiment"


def rewrites_alone(rows: list[Record]) -> list[Record]:
    return [
        {"id": f"{row['id']}/1", "text": row["counterfactual"], "label": row["counterfactual_label"]}
        for row in rows
        if row["counterfactual"]
    ]


def _part(rows: list[Record], split: str, **shares: float) -> list[Record]:
    """Our own split of a set that has none, by a hash of the text, so that repeats of a text stay together."""
    if split == "all":
        return rows
    start = sum(list(shares.values())[: list(shares).index(split)])
    return [row for row in rows if start <= seed_from(row["text"]) % 1000 / 1000 + 0.0005 < start + shares[split]]


def quickstart(split: str) -> list[Record]:
    if split == "originals":
        return [{key: row[key] for key in ("text", "label")} for row in quickstart("train")]
    if split == "target":
        return _quickstart_target()
    with open_table(str(Path(__file__).parent / "samples" / f"quickstart_{split}.csv")) as table:
        return [dict(row.cells) for row in table.rows]


def _quickstart_target() -> list[Record]:
    """A rewrite keeps its film's genre, so here the genre says nothing of the label. Only some rows have one."""
    other = {"positive": "negative", "negative": "positive"}
    labels = {row["text"]: row["label"] for row in quickstart("test")}
    labels |= {row["counterfactual"]: other[row["label"]] for row in quickstart("test")}
    # The labelled rows are the first that harden would draw at random, so they can score a model.
    texts = enumerate(sorted(labels, key=lambda text: digest(13, "ask", text_key(Example(text)))))
    return [{"text": text, "label": labels[text] if number < _QUICKSTART_ANSWERS else ""} for number, text in texts]


def imdb_human(split: str) -> list[Record]:
    if split.endswith("_rewrites"):
        return rewrites_alone(imdb_human(split.removesuffix("_rewrites")))
    rows = records(f"cad/sentiment/combined/paired/{_FILE_NAMES[split]}_paired.tsv")
    return [
        {
            "id": original["batch_id"],
            "text": original["Text"],
            "label": original["Sentiment"].lower(),
            "counterfactual": rewrite["Text"],
            "counterfactual_label": rewrite["Sentiment"].lower(),
        }
        for original, rewrite in zip(rows[::2], rows[1::2], strict=True)
    ]


def imdb_mixtral(split: str) -> list[Record]:
    originals, rewrites = (records(f"{_MIXTRAL}/{kind}/{_FILE_NAMES[split]}.tsv") for kind in ("orig", "new"))
    by_text = {original["Text"]: rewrite["Text"] for original, rewrite in zip(originals, rewrites, strict=True)}
    return [row | {"counterfactual": by_text.get(row["text"], "")} for row in imdb_human(split)]


def snli_human(split: str) -> list[Record]:
    originals, premises, hypotheses = (
        records(f"cad/NLI/{kind}/{_FILE_NAMES[split]}.tsv")
        for kind in ("original", "revised_premise", "revised_hypothesis")
    )
    rows = []
    for index, original in enumerate(originals):
        rewrites = premises[2 * index : 2 * index + 2] + hypotheses[2 * index : 2 * index + 2]
        rows.append(
            {
                "text": original["sentence1"],
                "text_pair": original["sentence2"],
                "label": original["gold_label"],
                "counterfactual": [rewrite["sentence1"] for rewrite in rewrites],
                "counterfactual_pair": [rewrite["sentence2"] for rewrite in rewrites],
                "counterfactual_label": [rewrite["gold_label"] for rewrite in rewrites],
            }
        )
    return rows


def sexist_workplace(split: str) -> list[Record]:
    labels = {"0": "non-sexist", "1": "sexist"}
    rows = [
        {"id": number, "text": row["text"], "label": labels[row["label"]]}
        for number, row in enumerate(records("sexist_workplace/SD_dataset_FINAL.csv", Layout(("text", "label"))), 1)
        if row["text"].strip() and row["label"]
    ]
    return _part(rows, split, validation=0.3, test=0.7)


def sst2(split: str) -> list[Record]:
    labels = {"0": "negative", "1": "positive"}
    rows = records(f"sst2/stsa.binary.{_FILE_NAMES[split]}", Layout(("label", "text"), " ", quoting=False))
    return [{"text": row["text"], "label": labels[row["label"]]} for row in rows]


def _starred(name: str, identifier: str, text: str, stars: str) -> list[Record]:
    return [
        {"id": row[identifier], "text": row[text], "label": _STARS[row[stars]]}
        for row in records(name)
        if row[stars] in _STARS
    ]


def yelp(split: str) -> list[Record]:
    return _part(_starred("yelp/yelp.csv.zip", "review_id", "text", "stars"), split, validation=0.3, test=0.7)


def finefood(split: str) -> list[Record]:
    return _part(_starred("finefood/Reviews.csv", "Id", "Text", "Score"), split, train=0.5, validation=0.15, test=0.35)


def tweet(split: str) -> list[Record]:
    rows = [
        {"id": row["textID"], "text": row["text"], "label": row["sentiment"]}
        for row in records("tweet/test.csv")
        if row["sentiment"] != "neutral"
    ]
    return _part(rows, split, validation=0.3, test=0.7)


def imdb_full(split: str) -> list[Record]:
    """From an archive of the original folders if the data folder has one, and otherwise from the Hub."""
    archive = data_dir() / "imdb_full" / "aclImdb_labelled.tar.gz"
    pairs = []
    if archive.exists():
        with tarfile.open(archive, "r|gz") as members:
            for member in members:
                folders = PurePosixPath(member.name).parts[-3:-1]
                if folders in ((split, "neg"), (split, "pos")) and (file := members.extractfile(member)):
                    pairs.append((folders[1] == "pos", file.read().decode()))
    else:
        datasets = import_extra("datasets", "datasets")
        try:
            pairs = [(row["label"] == 1, row["text"]) for row in datasets.load_dataset("stanfordnlp/imdb", split=split)]
        except OSError as error:
            raise CadconError(f"stanfordnlp/imdb could not be downloaded: {error} Check the connection.") from error
    # Sorted, so that both sources give the same ids.
    return [{"text": text, "label": "positive" if positive else "negative"} for positive, text in sorted(pairs)]


def semeval(split: str) -> list[Record]:
    task, _, part = split.partition("_")
    if task == "spans":
        return records(f"semeval2020_task5/subtask2_{part}.csv")
    labels = {"0": "other", "1": "counterfactual"}
    return [
        {"id": row["sentenceID"], "text": row["sentence"], "label": labels[row["gold_label"]]}
        for row in records(f"semeval2020_task5/subtask1_{part}.csv")
    ]
