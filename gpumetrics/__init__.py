"""Exact clustering metrics on millions of points, on CUDA and on the CPU."""

import importlib
from types import ModuleType

from ._pickles import alias_format_1 as _alias_format_1
from ._tables.named_table import NamedTable as _NamedTable
from ._tables.scatter import Scattered
from .breakdown import Breakdown
from .comparison import Comparison, compare
from .evaluation import Evaluation
from .label_scores.counting import (
    adjusted_rand_score,
    fowlkes_mallows_score,
    pair_jaccard_score,
    purity_score,
    rand_score,
)
from .label_scores.entropies import (
    conditional_entropy,
    entropy,
    expected_mutual_information,
    joint_entropy,
    mutual_info_score,
    variation_of_information,
)
from .label_scores.matrices import contingency_matrix, pair_confusion_matrix
from .label_scores.normalized import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from .point_scores.indexes import (
    calinski_harabasz_score,
    davies_bouldin_score,
    dbcv_score,
    dunn_score,
    inertia,
)
from .point_scores.silhouettes import (
    Estimate,
    Silhouette,
    estimate_silhouette,
    silhouette,
    silhouette_samples,
    silhouette_score,
)
from .sweeps import agreement, evaluate

__all__ = [
    "Breakdown",
    "Comparison",
    "Estimate",
    "Evaluation",
    "Scattered",
    "Silhouette",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "agreement",
    "calinski_harabasz_score",
    "compare",
    "completeness_score",
    "conditional_entropy",
    "contingency_matrix",
    "davies_bouldin_score",
    "dbcv_score",
    "dunn_score",
    "entropy",
    "estimate_silhouette",
    "evaluate",
    "expected_mutual_information",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "inertia",
    "joint_entropy",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "pair_jaccard_score",
    "purity_score",
    "rand_score",
    "silhouette",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
    "variation_of_information",
]

_alias_format_1(
    {
        "gpumetrics._statistics.geometry.estimate.Estimate": Estimate,
        "gpumetrics._statistics.named_table.NamedTable": _NamedTable,
        "gpumetrics._statistics.scatter.Scattered": Scattered,
        "gpumetrics.internal.silhouettes.Silhouette": Silhouette,
    }
)


def __getattr__(name: str) -> ModuleType:
    """`gpumetrics.plot` loads on first use, since Matplotlib is optional and slow to import."""
    if name != "plot":
        raise AttributeError(f"module 'gpumetrics' has no attribute {name!r}")
    return importlib.import_module(".plot", __name__)
