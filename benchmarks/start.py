"""What a fresh process pays: a first small resampling with nothing compiled, and `--help`."""

import os
import subprocess
import sys
import tempfile

from benchmarks._timing import race

FIRST = """
import numpy as np
from {}.over_sampling import SMOTE
SMOTE().fit_resample(np.random.default_rng(0).normal(size=(1000, 30)), np.arange(1000) < 50)
"""


def python(*arguments):
    def run():
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"NUMBA_CACHE_DIR": empty}
            command = [sys.executable, *arguments]
            subprocess.run(command, env=environment, check=True, capture_output=True)

    return run


if __name__ == "__main__":
    pairs = {
        "First SMOTE, over imbalanced-learn's": [
            python("-c", FIRST.format(name)) for name in ("steelyard", "imblearn")
        ],
        "--help, over an empty Python": [python("-m", "steelyard", "--help"), python("-c", "")],
    }
    for title, pair in pairs.items():
        ours, other = race(dict(enumerate(pair))).values()
        print(f"{title}: {ours:.2f} s, {ours / other:.2f}x")
