"""The results that the pickles in this folder hold. Release 0.2.0 wrote them with `python results.py`."""

import pickle
from pathlib import Path

import gpumetrics as gm

X = [[0.0, 0], [1, 2], [2, 1], [6, 5], [8, 4], [7, 7], [-3, 8], [-4, 6]]
TRUTH, LABELS = ["a", "a", "b", "b", None, "b", "c", "c"], [0, 0, 0, 1, 1, -1, 2, 2]


def results():
    comparison = gm.compare(TRUTH, LABELS, "drop", -1, average_method="max")
    return {
        "comparison": comparison,
        "splits": comparison.splits(),
        "evaluation": gm.evaluate({"good": LABELS, 1: [0] * 8}, X, TRUTH, missing="drop", noise=-1),
        "silhouette": gm.silhouette(X, LABELS, noise=-1),
        "estimate": gm.estimate_silhouette(X, LABELS),
    }


if __name__ == "__main__":
    for name, result in results().items():
        Path(__file__).with_name(f"{name}.pickle").write_bytes(pickle.dumps(result))
