"""For each group on one side of a table, the group on the other side with the highest Jaccard index."""

import numpy as np

from .._inputs.labeling import as_objects
from .tables import HostCells


def best_matches(
    cells: HostCells, labels: tuple[np.ndarray, np.ndarray], outside: np.ndarray | None, side: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the labels and the columns for the classes, if `side` is 0, or for the clusters."""
    rows, columns, counts, *noises = cells
    sizes = [
        totals(positions, counts, len(own)) for positions, own in zip((rows, columns), labels, strict=True)
    ]
    sizes[1] = sizes[1] if outside is None else sizes[1] + outside[: len(sizes[1])]
    own, other, k = cells[:2][side], cells[:2][1 - side], len(labels[side])
    is_real = (rows != noises[0]) & (columns != noises[1])
    jaccards = counts / (sizes[0][rows] - counts + sizes[1][columns]) * is_real
    highest, winners = np.zeros(k), np.full(k, len(counts))
    np.maximum.at(highest, own, jaccards)
    [best] = (is_real & (jaccards == highest[own])).nonzero()
    np.minimum.at(winners, own[best], best)  # The first cell has the first match, on either side.
    is_matched, winners = winners < len(counts), np.minimum(winners, len(counts) - 1)
    overlaps, matches = counts[winners] * is_matched, labels[1 - side][other[winners]]
    found = {"size": sizes[side], "match": matches, "overlap": overlaps, "jaccard": highest}
    found |= {
        "precision": overlaps / sizes[1][columns[winners]],
        "recall": overlaps / sizes[0][rows[winners]],
    }
    if side == 0 and counts.dtype.kind == sizes[1].dtype.kind == "i":
        found |= _pairs(rows, counts * is_real, sizes[0], sizes[1][columns])
    is_kept = np.arange(k) != noises[side]
    if not is_matched[is_kept].all():
        found["match"] = np.where(is_matched, np.fromiter(as_objects(matches), object, k), None)  # type: ignore[call-overload]
    return labels[side][is_kept], {name: values[is_kept] for name, values in found.items()}


def totals(groups: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    """Sum by group. Unlike `np.bincount`, this keeps integers exact."""
    sums = np.zeros(k, values.dtype)
    np.add.at(sums, groups, values)
    return sums


def _pairs(
    rows: np.ndarray, counts: np.ndarray, class_sizes: np.ndarray, cluster_sizes: np.ndarray
) -> dict[str, np.ndarray]:
    """A predicted pair counts half for the class of either sample.

    Counts that int64 cannot hold are floats.
    """
    sizes, linked = class_sizes, totals(rows, counts * (cluster_sizes - 1.0), len(class_sizes)) / 2
    if sizes.max(initial=0) >= 2**31:
        sizes, counts = sizes.astype(np.float64), counts.astype(np.float64)
    both = totals(rows, counts * (counts - 1) // 2, len(sizes))
    return {"pairs_true": sizes * (sizes - 1) // 2, "pairs_both": both, "pairs_pred": linked}
