"""Scores that count pairs of samples, and purity, which counts samples."""

from .._backends import BackendName
from .._inputs.labels import Labels
from .._inputs.weights import SampleWeight
from .._scores import pairs
from .._scores.catalog import CATALOG
from .._tables.tables import pair_counts
from ._call import of_labels


def rand_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The share of pairs of samples that are together in both labelings, or apart in both.

    With many clusters nearly all pairs are apart, so even random labels score close to 1.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. These must be whole.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0 to 1, for equal partitions.

    References
    ----------
    Rand (1971), Objective criteria for the evaluation of clustering methods, JASA 66.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.rand_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.6667
    """
    return pairs.rand(of_labels(pair_counts, labels_true, labels_pred, sample_weight, progress, backend))


def adjusted_rand_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """ARI: (RI - E[RI]) / (1 - E[RI]), for the Rand index RI.

    E[RI] is the mean over all labelings with the same cluster sizes.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. These must be whole.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From -0.5 to 1: 1 for equal partitions, and 0 on average for random ones.

    References
    ----------
    Hubert and Arabie (1985), Comparing partitions, Journal of Classification 2.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.adjusted_rand_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.2424
    """
    return pairs.adjusted_rand(
        of_labels(pair_counts, labels_true, labels_pred, sample_weight, progress, backend)
    )


def pair_jaccard_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The pairs of samples that are together in both labelings, over those together in either.

    This is not scikit-learn's `jaccard_score`, which scores a classifier and depends on the label names.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. These must be whole.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0 to 1. It is 0 if no pair is together in either.

    References
    ----------
    Ben-Hur, Elisseeff and Guyon (2002), A stability based method for discovering structure in clustered
    data, Pacific Symposium on Biocomputing.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.pair_jaccard_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.2857
    """
    return pairs.jaccard(of_labels(pair_counts, labels_true, labels_pred, sample_weight, progress, backend))


def fowlkes_mallows_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The geometric mean of the precision and the recall of pairs that are put together.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. These must be whole.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0 to 1. It is 0 if no pair is together in both labelings.

    References
    ----------
    Fowlkes and Mallows (1983), A method for comparing two hierarchical clusterings, JASA 78.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.fowlkes_mallows_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.4714
    """
    return pairs.fowlkes_mallows(
        of_labels(pair_counts, labels_true, labels_pred, sample_weight, progress, backend)
    )


def purity_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The share of samples that belong to the largest true class of their predicted cluster.

    Splitting a cluster never lowers it, so compare only clusterings with similar numbers of clusters.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        Above 0 and at most 1, which it is when no cluster mixes classes.

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, section 16.3.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.purity_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.6667
    """
    return of_labels(CATALOG["purity"].of, labels_true, labels_pred, sample_weight, progress, backend)
