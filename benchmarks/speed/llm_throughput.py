"""Time `cadcon generate` against a server on loopback that takes a fixed time over each request.

    python -m benchmarks.speed.llm_throughput

The time runs from the first request's arrival to the end of the command, so it leaves out start-up.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.llm.server import ChatServer, flip
from tests.support import write_csv


def time_one_run(rows: int, concurrency: int, latency: float) -> float:
    def respond(prompt: str) -> str:
        time.sleep(latency)
        return flip(prompt)

    with ChatServer() as server, tempfile.TemporaryDirectory() as folder:
        server.respond = respond
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kinds = [("good", "positive"), ("bad", "negative")]
        table = [[f"film {number} was {kinds[number % 2][0]}", kinds[number % 2][1]] for number in range(rows)]
        source = write_csv(Path(folder) / "texts.csv", [["text", "label"], *table])
        command = [sys.executable, "-m", "cadcon_plugin", "generate", source, "--output", f"{folder}/pairs.csv"]
        command += ["--flip-check", "off"]
        command += ["--backend", "openai", "--model", "any", "--base-url", server.url, f"--concurrency={concurrency}"]
        environment = os.environ | {"XDG_CACHE_HOME": folder, "OPENAI_API_KEY": "", "no_proxy": "127.0.0.1"}
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - server.seen[0].time
        server.shutdown()
    assert len(server.seen) == rows
    assert server.most_busy <= concurrency
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--latency", type=float, default=0.2, help="seconds")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ideal = math.ceil(options.rows / options.concurrency) * options.latency
    for _ in range(options.repeats):
        seconds = time_one_run(options.rows, options.concurrency, options.latency)
        print(f"{seconds:.2f} s, which is {seconds / ideal:.3f} times the ideal {ideal:.2f} s")


if __name__ == "__main__":
    main()
