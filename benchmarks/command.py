"""The `gpumetrics` command beside a pandas and scikit-learn script, each in a new process."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from . import plain
from .case import Case
from .datasets import Inputs, labelings
from .machines import Array, Host
from .peers import Peer
from .tasks import Task, require_close

_FUNCTIONS = {
    "ari": "adjusted_rand_score",
    "nmi": "normalized_mutual_info_score",
    "ami": "adjusted_mutual_info_score",
}

_SCRIPT = """
import sys
import pandas as pd
from sklearn import metrics

truth, runs = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
if "id" in truth:
    truth = runs = truth.merge(runs, on="id", validate="one_to_one")
print([float(getattr(metrics, name)(truth["class"], runs["cluster"])) for name in sys.argv[3:]])
"""


def _csv_files(has_ids: bool, machine: Host) -> Inputs:
    """The labels, and a folder that lasts as long as they do. With IDs, the runs are in another order."""
    true, pred = labelings(1_000_000, 100)(machine)
    folder = tempfile.TemporaryDirectory()
    orders = np.arange(len(true)), machine.permutation(len(true))
    for path, name, labels, order in zip(
        _paths(folder), ("class", "cluster"), (true, pred), orders, strict=True
    ):
        keyed = (f"row-{row},{label}" for row, label in zip(order, labels[order], strict=True))
        lines = [f"id,{name}", *keyed] if has_ids else [name, *map(str, labels)]
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return true, pred, folder


def _paths(folder: tempfile.TemporaryDirectory) -> list[Path]:
    return [Path(folder.name, name) for name in ("truth.csv", "runs.csv")]


def _json_from_python(*arguments: str | Path) -> dict:
    return json.loads(subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, check=True).stdout)


def _case(title: str, scores: list[str], has_ids: bool) -> Case:
    functions = [_FUNCTIONS[score] for score in scores]
    options = ["--scores", ",".join(scores), "--format", "json", *(["--on", "id"] if has_ids else [])]

    def ours(*inputs: Array) -> np.ndarray:
        row = _json_from_python("-m", "gpumetrics", "compare", *_paths(inputs[2]), *options)["cluster"]
        return np.array([row[score] for score in scores])

    def script(*inputs: Array) -> np.ndarray:
        return np.array(_json_from_python("-c", _SCRIPT, *_paths(inputs[2]), *functions))

    def check(inputs: Inputs, values: np.ndarray) -> str:
        require_close(values, [plain.label_score(name, *inputs[:2]) for name in functions], absolute=1e-10)
        return "in full"

    peer = Peer("pandas and scikit-learn script", "sklearn", "pandas", lambda module, task: script)
    name = f"Command: {title}, CSV of 1M rows{' joined by ID' if has_ids else ''}, k = 100"
    return Case(name, Task("compare", ours, check, None), partial(_csv_files, has_ids), {peer: 2})


def command_cases() -> Iterator[Case]:
    for has_ids in (False, True):
        yield _case("ARI, NMI and AMI", ["ari", "nmi", "ami"], has_ids)
        yield _case("ARI and NMI", ["ari", "nmi"], has_ids)
