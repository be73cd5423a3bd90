"""How far clusterings of the same samples agree with each other."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ._backends import BackendName, select_backend
from ._inputs.clusterings import read_clusterings
from ._inputs.labels import Missing
from ._inputs.noise import check_noise
from ._scores.catalog import LABEL_SCORES, find_score
from ._scores.information import AverageMethod, check_average_method
from ._scores.label_sweep import score_all_pairs
from ._statistics.axes import counting_seconds


def agreement(
    clusterings: Any,
    score: str = "ari",
    missing: Missing = "raise",
    noise: Hashable = None,
    *,
    average_method: AverageMethod = "arithmetic",
    progress: bool | None = None,
    backend: BackendName = None,
) -> np.ndarray:
    """One label score for every pair of clusterings, as in a study of stability over seeds.

    Parameters
    ----------
    clusterings : mapping, data frame, sequence or array of shape (m, n_samples)
        The labelings to compare. A data frame has one per column.
    score : str, default="ari"
        Any score of `compare`.
    missing : {"raise", "drop"}, default="raise"
        With "drop", each pair leaves out the samples for which either label is None, NaN or null.
        A pair that has no sample left gets NaN.
    noise : label, optional
        The label that means no cluster, such as -1. Each such sample is a cluster of its own, on both sides.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean of the two entropies in NMI and AMI.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute.

    Returns
    -------
    numpy.ndarray of shape (m, m)
        Entry [i, j] takes clustering i as the truth and j as the prediction.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.agreement([[0, 0, 1, 1], [5, 5, 2, 2], [0, 1, 0, 1]]).tolist()
    [[1.0, 1.0, -0.5], [1.0, 1.0, -0.5], [-0.5, -0.5, 1.0]]
    """
    found = find_score(score, "score", LABEL_SCORES)
    check_average_method(average_method)
    check_noise(noise)
    read = read_clusterings(clusterings, missing, noise)
    seconds = counting_seconds(len(read.names) ** 2 // 2, read.n_samples)
    size = sum(array.nbytes for array in read.arrays)
    with select_backend(
        backend, *read.arrays, core_seconds=seconds, copy_bytes=size, progress=progress
    ) as chosen:
        return score_all_pairs(chosen, read, found, average_method=average_method, noise=noise)
