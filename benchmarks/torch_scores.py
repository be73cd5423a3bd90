"""The scores as one would write them in PyTorch, in float32: the peer on a GPU where no library has one."""

import functools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from . import plain

_BLOCK_ENTRIES = 2**28  # a gigabyte of distances

adjusted_rand_score = functools.partial(plain.label_score, "adjusted_rand_score")
normalized_mutual_info_score = functools.partial(plain.label_score, "normalized_mutual_info_score")
adjusted_mutual_info_score = functools.partial(plain.label_score, "adjusted_mutual_info_score")


def silhouette_score(X: Tensor, labels: Tensor, metric: str = "euclidean") -> float:
    X, clusters = _sorted_by_cluster(X, labels)
    X = torch.nn.functional.normalize(X) if metric == "cosine" else X
    a, b = X.new_zeros(len(X)), X.new_full((len(X),), math.inf)
    for cluster in clusters:
        size = cluster.stop - cluster.start
        sums = X.new_zeros(len(X))
        for block in _distance_blocks(X[cluster], X, metric):
            sums += block.sum(dim=0)
        a[cluster] = sums[cluster] / (size - 1) if size > 1 else math.nan
        sums[cluster] = math.inf
        b = torch.minimum(b, sums / size)
    return float(((b - a) / torch.maximum(a, b)).nan_to_num().mean())


def dunn_score(X: Tensor, labels: Tensor) -> float:
    X, clusters = _sorted_by_cluster(X, labels)
    separations, diameters = [], []
    for cluster in clusters:
        size = cluster.stop - cluster.start
        for block in _distance_blocks(X[cluster], X[cluster.start :]):
            diameters.append(block[:, :size].max())
            if block.shape[1] > size:
                separations.append(block[:, size:].min())
    return float(torch.stack(separations).min() / torch.stack(diameters).max())


def davies_bouldin_score(X: Tensor, labels: Tensor) -> float:
    codes, sizes, centroids, radii = _moments(X.float(), labels)
    spreads = torch.bincount(codes, weights=radii) / sizes
    gaps = torch.cdist(centroids, centroids).fill_diagonal_(math.inf)
    return float(((spreads[:, None] + spreads) / gaps).amax(dim=1).mean())


def calinski_harabasz_score(X: Tensor, labels: Tensor) -> float:
    _, sizes, centroids, radii = _moments(X.float(), labels)
    between = (sizes * (centroids - X.float().mean(dim=0)).square().sum(dim=1)).sum()
    return float(between / radii.square().sum()) * (len(X) - len(sizes)) / (len(sizes) - 1)


def _sorted_by_cluster(X: Tensor, labels: Tensor) -> tuple[Tensor, list[slice]]:
    ordered, order = labels.sort()
    ends = ordered.unique_consecutive(return_counts=True)[1].cumsum(dim=0).tolist()
    return X[order].float(), [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _distance_blocks(rows: Tensor, columns: Tensor, metric: str = "euclidean") -> Iterator[Tensor]:
    for block in rows.split(max(1, _BLOCK_ENTRIES // len(columns))):
        if metric == "cosine":
            yield 1 - block @ columns.T
        else:
            yield torch.cdist(block, columns, {"euclidean": 2, "manhattan": 1}[metric])


def _moments(X: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    _, codes, sizes = labels.unique(return_inverse=True, return_counts=True)
    centroids = X.new_zeros(len(sizes), X.shape[1]).index_add_(0, codes, X) / sizes[:, None]
    return codes, sizes, centroids, (X - centroids[codes]).norm(dim=1)
