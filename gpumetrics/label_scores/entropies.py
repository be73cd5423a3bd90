"""Entropies of labelings, and the information that two labelings share."""

from typing import Any

from .._backends import BackendName
from .._backends.label_loops import SAMPLES
from .._inputs.labels import Labels, read_labels
from .._inputs.weights import SampleWeight, read_weights
from .._scores import information
from .._tables.counting import cluster_sizes
from .._tables.expected_mi import Chance, chance
from .._tables.tables import Tables, entropies, entropy_of
from ._call import backend_for, of_labels, of_table


def entropy(
    labels: Labels,
    *,
    base: float | None = None,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The entropy of a labeling: -Σ p log p over the shares p of its clusters.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    base : float, default=e
        The base of the logarithm; 2 gives bits.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0, for one cluster or no samples, to log n_samples.

    References
    ----------
    Cover and Thomas (2006), Elements of Information Theory, chapter 2.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.entropy(["a", "a", "b", "b"], base=2)
    1.0
    """
    unit = information.nats_per_unit(base)
    labeling = read_labels(labels, "labels")
    weights = read_weights(sample_weight, len(labeling), labels=labels)
    with backend_for(backend, progress, labeling, weights) as chosen:
        return entropy_of(chosen, cluster_sizes(chosen, labeling, weights)) / unit


def joint_entropy(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    base: float | None = None,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """H(true, pred): the entropy of the pairs of labels.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    base : float, default=e
        The base of the logarithm; 2 gives bits.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From the larger of the two entropies to their sum.

    References
    ----------
    Cover and Thomas (2006), Elements of Information Theory, chapter 2.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.joint_entropy([0, 0, 1, 1], [0, 1, 0, 1], base=2)
    2.0
    """
    unit = information.nats_per_unit(base)
    return (
        information.joint_entropy(
            of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
        )
        / unit
    )


def conditional_entropy(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    base: float | None = None,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """H(true given pred): what is still unknown of the class once the cluster is known.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    base : float, default=e
        The base of the logarithm; 2 gives bits.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0, when no cluster mixes classes, to the entropy of `labels_true`.

    References
    ----------
    Cover and Thomas (2006), Elements of Information Theory, chapter 2.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.conditional_entropy([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.6365
    """
    unit = information.nats_per_unit(base)
    return (
        of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend).true_given_pred
        / unit
    )


def variation_of_information(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    base: float | None = None,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """H(true given pred) + H(pred given true): a distance between partitions.

    It is symmetric and obeys the triangle inequality.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    base : float, default=e
        The base of the logarithm; 2 gives bits.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0, for equal partitions, to log n_samples. Lower is better.

    References
    ----------
    Meilă (2007), Comparing clusterings: an information based distance, Journal of Multivariate Analysis 98.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.variation_of_information([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.8676
    """
    unit = information.nats_per_unit(base)
    return (
        information.variation_of_information(
            of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
        )
        / unit
    )


def mutual_info_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    contingency: Any = None,
    base: float | None = None,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The mutual information H(true) - H(true given pred).

    It grows with the number of clusters. To compare clusterings, use `adjusted_mutual_info_score`.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    contingency : array-like or sparse matrix of shape (n_classes, n_clusters), optional
        A table of counts to use instead. The labels are then ignored, and may be None.
    base : float, default=e
        The base of the logarithm; 2 gives bits.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0, for independent labelings, to the smaller of the two entropies.

    References
    ----------
    Cover and Thomas (2006), Elements of Information Theory, chapter 2.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.mutual_info_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.4621
    >>> gm.mutual_info_score(None, None, contingency=[[5, 0], [0, 5]], base=2)
    1.0
    """
    unit = information.nats_per_unit(base)
    if contingency is not None and sample_weight is not None:
        raise ValueError("sample_weight cannot apply to a contingency table. Pass it to contingency_matrix.")
    if contingency is not None:
        return information.mutual_information(of_table(entropies, contingency, progress, backend)) / unit
    return (
        information.mutual_information(
            of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
        )
        / unit
    )


def expected_mutual_information(
    contingency: Any,
    n_samples: int,
    *,
    base: float | None = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The mean mutual information over all labelings with the cluster sizes of a table.

    Parameters
    ----------
    contingency : array-like or sparse matrix of shape (n_classes, n_clusters)
        A table of counts, as from `contingency_matrix`.
    n_samples : int
        The sum of the table.
    base : float, default=e
        The base of the logarithm; 2 gives bits.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0 to the smaller of the two entropies.

    References
    ----------
    Vinh, Epps and Bailey (2010), Information theoretic measures for clusterings comparison, JMLR 11.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.expected_mutual_information([[2, 0], [1, 1], [0, 2]], 6), 4)
    0.2773
    """
    unit = information.nats_per_unit(base)

    def checked_chance(tables: Tables) -> list[Chance]:
        if n_samples != (counted := tables.totals.item(0, SAMPLES)):
            raise ValueError(f"n_samples is {n_samples!r}, but contingency counts {counted}. Pass its sum.")
        return chance(tables)

    return (
        information.expected_mutual_information(of_table(checked_chance, contingency, progress, backend))
        / unit
    )
