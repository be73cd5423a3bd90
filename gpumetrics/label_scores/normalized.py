"""Mutual information on a fixed scale: NMI, AMI, homogeneity, completeness and V-measure."""

from .._backends import BackendName
from .._inputs.labels import Labels
from .._inputs.weights import SampleWeight
from .._scores import information
from .._scores.information import AverageMethod
from .._tables.expected_mi import chance
from .._tables.tables import entropies
from ._call import of_labels


def normalized_mutual_info_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    average_method: AverageMethod = "arithmetic",
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """NMI: the mutual information divided by a mean of the two entropies.

    It is not corrected for chance, so it favours many small clusters.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean that is taken of the two entropies.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        From 0, for independent labelings, to 1, for equal partitions.

    References
    ----------
    Strehl and Ghosh (2002), Cluster ensembles, JMLR 3.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.normalized_mutual_info_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.5158
    """
    information.check_average_method(average_method)
    observed = of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
    return information.normalized_mutual_information(observed, average_method)


def adjusted_mutual_info_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    average_method: AverageMethod = "arithmetic",
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """AMI: (MI - E[MI]) / (a mean of the two entropies - E[MI]).

    E[MI] is the exact mean over all labelings with the same cluster sizes. Where the formula is 0/0, the
    score is 1 for equal partitions and 0 otherwise.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean that is taken of the two entropies.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. These must be whole.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    float
        1 for equal partitions, 0 on average for random ones, and negative below that.

    References
    ----------
    Vinh, Epps and Bailey (2010), Information theoretic measures for clusterings comparison, JMLR 11.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.adjusted_mutual_info_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.2988
    """
    information.check_average_method(average_method)
    expected = of_labels(chance, labels_true, labels_pred, sample_weight, progress, backend)
    return information.adjusted_mutual_information(expected, average_method)


def homogeneity_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """How far each cluster holds only one class: 1 - H(true given pred) / H(true).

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
        From 0 to 1. Splitting a cluster never lowers it.

    References
    ----------
    Rosenberg and Hirschberg (2007), V-measure: a conditional entropy-based external cluster evaluation
    measure, EMNLP-CoNLL.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.homogeneity_score([0, 0, 1, 1], [0, 0, 1, 2])
    1.0
    """
    return information.homogeneity(
        of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
    )


def completeness_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """How far each class lies in only one cluster: 1 - H(pred given true) / H(pred).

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
        From 0 to 1, which it is when no class is split.

    References
    ----------
    Rosenberg and Hirschberg (2007), V-measure: a conditional entropy-based external cluster evaluation
    measure, EMNLP-CoNLL.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.completeness_score([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    return information.completeness(
        of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
    )


def v_measure_score(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    beta: float = 1.0,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> float:
    """The weighted harmonic mean of homogeneity h and completeness c: (1 + β) h c / (β h + c).

    With `beta=1` it equals the arithmetic NMI.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    beta : float, default=1.0
        How many times as much completeness weighs as homogeneity.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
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
    Rosenberg and Hirschberg (2007), V-measure: a conditional entropy-based external cluster evaluation
    measure, EMNLP-CoNLL.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.v_measure_score([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]), 4)
    0.5158
    """
    return homogeneity_completeness_v_measure(
        labels_true, labels_pred, beta=beta, sample_weight=sample_weight, progress=progress, backend=backend
    )[2]


def homogeneity_completeness_v_measure(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    beta: float = 1.0,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> tuple[float, float, float]:
    """`homogeneity_score`, `completeness_score` and `v_measure_score`, from one pass over the labels.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    beta : float, default=1.0
        How many times as much completeness weighs as homogeneity.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    homogeneity, completeness, v_measure : float
        Each from 0 to 1.

    References
    ----------
    Rosenberg and Hirschberg (2007), V-measure: a conditional entropy-based external cluster evaluation
    measure, EMNLP-CoNLL.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.homogeneity_completeness_v_measure([0, 0, 1, 1], [0, 0, 0, 0])
    (0.0, 1.0, 0.0)
    """
    information.check_beta(beta)
    h = of_labels(entropies, labels_true, labels_pred, sample_weight, progress, backend)
    return information.homogeneity(h), information.completeness(h), information.v_measure(h, float(beta))
