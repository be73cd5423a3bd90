"""The `gpumetrics` command beside a pandas and scikit-learn script, each in a new process."""

import compileall
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import gpumetrics as gm

from . import plain
from .case import Case
from .datasets import Inputs, blobs, labelings
from .machines import Array, Host
from .peers import Peer
from .tasks import Task, require_close


class _Work(NamedTuple):
    title: str
    scores: str
    suffix: str
    n: int
    k: int = 100
    d: int = 0  # with features the command is evaluate, else compare
    clusterings: int = 1
    prefix: str = ""  # makes the labels text
    id_prefix: str | None = None  # joins by ID, with the runs in another order


_WORKS = [
    _Work("ARI and NMI, CSV of 100 rows", "ari,nmi", "csv", 100, k=5),
    _Work("ARI and NMI, .npy of 100 rows", "ari,nmi", "npy", 100, k=5),
    _Work("ARI and NMI, CSV of 10,000 rows and 100 clusterings", "ari,nmi", "csv", 10**4, clusterings=100),
    _Work("ARI and NMI, CSV of 100,000 rows of text", "ari,nmi", "csv", 10**5, prefix="group "),
    _Work("ARI and NMI, CSV of 1M rows", "ari,nmi", "csv", 10**6),
    _Work("ARI, NMI and AMI, CSV of 1M rows", "ari,nmi,ami", "csv", 10**6),
    _Work("ARI and NMI, CSV of 1M rows joined by ID", "ari,nmi", "csv", 10**6, id_prefix="row-"),
    _Work("ARI and NMI, CSV of 1M rows joined by integer ID", "ari,nmi", "csv", 10**6, id_prefix=""),
    _Work("ARI and NMI, Parquet of 1M rows", "ari,nmi", "parquet", 10**6),
    _Work("ARI and NMI, .npy of 10M rows", "ari,nmi", "npy", 10**7),
    _Work("silhouette, CSV of 100 × 16", "silhouette", "csv", 100, k=5, d=16),
    _Work("silhouette, Parquet of 10,000 × 16", "silhouette", "parquet", 10**4, d=16),
    _Work("Davies-Bouldin, CSV of 1M × 16", "davies_bouldin", "csv", 10**6, d=16),
    _Work("Davies-Bouldin, .npy of 1M × 16", "davies_bouldin", "npy", 10**6, d=16),
]

_FUNCTIONS = {
    "ari": "adjusted_rand_score",
    "nmi": "normalized_mutual_info_score",
    "ami": "adjusted_mutual_info_score",
    "silhouette": "silhouette_score",
    "davies_bouldin": "davies_bouldin_score",
}

_SCRIPT = """
import sys
import numpy as np
from sklearn import metrics

given, runs, *names = sys.argv[1:]
if runs.endswith(".npy"):
    given, runs = np.load(given), [np.load(runs)]
else:
    import pandas as pd

    given, runs = map(pd.read_csv if runs.endswith(".csv") else pd.read_parquet, (given, runs))
    if "id" in runs:
        joined = given.merge(runs, on="id", validate="one_to_one")
        given, runs = joined[given.columns[1:]], joined[runs.columns[1:]]
    given, runs = given.squeeze(), [runs[name] for name in runs]
print([[float(getattr(metrics, name)(given, labels)) for name in names] for labels in runs])
"""


def _files(work: _Work, machine: Host) -> Inputs:
    """The truth or the points, the clusterings, and a folder of both that lasts as long as they do."""
    compileall.compile_dir(gm.__path__[0], quiet=1)  # as pip did for the script's packages
    recipe = blobs(work.n, work.d, work.k) if work.d else labelings(work.n, work.k, work.clusterings)
    given, runs = recipe(machine)
    runs, folder = np.atleast_2d(runs), tempfile.TemporaryDirectory()
    given_path, runs_path = _paths(work, folder)
    _write(work, given_path, np.atleast_2d(given.T), np.arange(work.n))
    _write(work, runs_path, runs, machine.permutation(work.n))
    return given, runs, folder


def _paths(work: _Work, folder: tempfile.TemporaryDirectory) -> list[Path]:
    return [Path(folder.name, f"{name}.{work.suffix}") for name in ("given", "runs")]


def _write(work: _Work, path: Path, stack: np.ndarray, order: np.ndarray) -> None:
    if work.suffix == "npy":
        np.save(path, np.ascontiguousarray(stack.T.squeeze()))
        return
    stack = np.char.add(work.prefix, stack.astype(str)) if work.prefix else stack
    table = pa.table({f"{path.stem}{number}": column for number, column in enumerate(stack)})
    if work.id_prefix is not None:
        table = table.take(order).add_column(0, "id", [np.char.add(work.id_prefix, order.astype(str))])
    if work.suffix == "csv":
        csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    else:
        parquet.write_table(table, path)


def _json_from_python(*arguments: str | Path) -> dict:
    return json.loads(subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, check=True).stdout)


def _expected(score: str, given: np.ndarray, labels: np.ndarray) -> float:
    if score == "silhouette":
        return float(np.mean(plain.silhouettes(given, labels, list(range(len(labels))), "euclidean")))
    if score == "davies_bouldin":
        return plain.davies_bouldin(given, labels)
    return plain.label_score(_FUNCTIONS[score], given, labels)


def _case(work: _Work) -> Case:
    scores, command = work.scores.split(","), ["evaluate", "--points"] if work.d else ["compare"]
    options = [
        "--scores",
        work.scores,
        "--format",
        "json",
        *([] if work.id_prefix is None else ["--on", "id"]),
    ]

    def ours(*inputs: Array) -> np.ndarray:
        rows = _json_from_python("-m", "gpumetrics", *command, *_paths(work, inputs[2]), *options).values()
        return np.array([[row[score] for score in scores] for row in rows])

    def script(*inputs: Array) -> np.ndarray:
        functions = [_FUNCTIONS[score] for score in scores]
        return np.array(_json_from_python("-c", _SCRIPT, *_paths(work, inputs[2]), *functions))

    def check(inputs: Inputs, values: np.ndarray) -> str:
        expected = [[_expected(score, inputs[0], labels) for score in scores] for labels in inputs[1]]
        require_close(values, expected, absolute=1e-6 if work.d else 1e-10)  # the points are float32
        return "in full"

    peer = Peer("pandas and scikit-learn script", "sklearn", "pandas", lambda module, task: script)
    task = Task(command[0], ours, check, None)
    return Case(f"Command: {work.title}, k = {work.k}", task, partial(_files, work), {peer: 2})


def command_cases() -> Iterator[Case]:
    return map(_case, _WORKS)
