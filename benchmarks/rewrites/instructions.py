"""Compare the paper's three instructions on a fixed sample of SST-2, as its Table 11 does.

python -m benchmarks.rewrites.instructions --model HuggingFaceTB/SmolLM2-360M-Instruct
"""

import argparse
import json
from pathlib import Path

from benchmarks.commit import current_commit
from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.storage.files import write_json
from cadcon_plugin.tables.table import Row, Table
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.workflows.generation.generation import generate
from cadcon_plugin.workflows.quality.measures import Quality

JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def write_sample(path: Path, size: int) -> None:
    examples = fixed_sample(read_examples(AutoReader(), "catalogue:sst2/train"), size, balanced=True)
    rows = (Row(number, {"text": example.text, "label": example.label}) for number, example in enumerate(examples))
    write_table(path, Table("sst2", ["text", "label"], rows))


def measure(sentences: Path, llm: dict[str, str], instruction: int) -> dict[str, object]:
    flags = {"backend" if key == "type" else key: value for key, value in llm.items()}
    flags |= {"task": "sentiment analysis", "instruction": instruction, "flip_check": "off"}
    output = sentences.with_name(f"instruction{instruction}.csv")
    result = dict(generate(sentences, output, **flags).summary)
    del result["usage"]
    if result["rewritten"]:
        quality = Quality(read_examples(AutoReader(), str(output)), Checks(flip_classifier=JUDGE), None, str(output))
        quality.add_bertscore("FacebookAI/roberta-large", None)
        result |= quality.summary()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="transformers")
    parser.add_argument("--model", required=True)
    parser.add_argument("--sentences", type=int, default=64)
    parser.add_argument("--folder", type=Path, default=Path("runs/instructions"), help="for the sample and rewrites")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results")
    options = parser.parse_args()
    sentences = options.folder / "sst2.csv"
    write_sample(sentences, options.sentences)
    commit, llm = current_commit(), {"type": options.backend, "model": options.model}
    results = {instruction: measure(sentences, llm, instruction) for instruction in (3, 2, 1)}
    record = {"commit": commit, "llm": llm, "judge": JUDGE, "instructions": dict(sorted(results.items()))}
    write_json(options.results / f"instructions_{options.model.rpartition('/')[2]}.json", record)
    print(json.dumps(record, indent=2))


if __name__ == "__main__":
    main()
