"""Exact clustering metrics on millions of points, on CUDA and on the CPU."""

import importlib
from types import ModuleType

from ._pickles import alias_format_1 as _alias_format_1
from ._statistics.named_table import NamedTable as _NamedTable
from ._statistics.scatter import Scattered
from .batch import evaluate
from .comparison import Comparison, compare
from .evaluation import Evaluation
from .external.counting import (
    adjusted_rand_score,
    fowlkes_mallows_score,
    pair_jaccard_score,
    purity_score,
    rand_score,
)
from .external.entropies import (
    conditional_entropy,
    entropy,
    expected_mutual_information,
    joint_entropy,
    mutual_info_score,
    variation_of_information,
)
from .external.matrices import contingency_matrix, pair_confusion_matrix
from .external.normalized import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from .internal.indexes import calinski_harabasz_score, davies_bouldin_score, dunn_score
from .internal.silhouettes import (
    Estimate,
    Silhouette,
    estimate_silhouette,
    silhouette,
    silhouette_samples,
    silhouette_score,
)
from .stability import agreement

__all__ = [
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
    "dunn_score",
    "entropy",
    "estimate_silhouette",
    "evaluate",
    "expected_mutual_information",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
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
