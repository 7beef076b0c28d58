"""The commit that a result is measured at."""

import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Not the results, which change as they are kept.
_CODE = ("cadcon_plugin", "training_configs", "benchmarks/*.py")


@cache
def current_commit():
    """Its short hash, with "-dirty" if the code differs from it. The first answer stands, so ask before measuring."""

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()

    return git("rev-parse", "--short", "HEAD") + ("-dirty" if git("status", "--porcelain", "--", *_CODE) else "")
