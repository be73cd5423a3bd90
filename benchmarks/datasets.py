"""Recipes for inputs. A recipe runs only when its case does, and makes its arrays where they are used."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from .machines import Array, Host, library_of

Inputs: TypeAlias = tuple[Array, ...]
Recipe: TypeAlias = Callable[[Host], Inputs]


def labelings(n: int, k: int, clusterings: int | None = None) -> Recipe:
    """A truth, and one prediction or a stack of them that copies it on 70% of the samples."""

    def make(machine: Host) -> Inputs:
        true = machine.labels(k, (n,))
        shape = (n,) if clusterings is None else (clusterings, n)
        return true, library_of(true).where(machine.uniform(shape) < 0.7, true, machine.labels(k, shape))

    return make


def blobs(n: int, d: int, k: int, dtype: str = "float32") -> Recipe:
    """The distribution of scikit-learn's `make_blobs(cluster_std=4)`."""

    def make(machine: Host) -> Inputs:
        labels = machine.permutation(n) % k
        centres = 20 * machine.uniform((k, d)) - 10
        X = machine.normal((n, d), dtype)
        X *= 4
        X += centres[labels]
        return X, labels

    return make


def random_labels(n: int, d: int, k: int) -> Recipe:
    """No structure for a bound to use."""
    return lambda machine: (machine.normal((n, d), "float32"), machine.labels(k, (n,)))


def k_means_sweep(n: int, d: int, cluster_counts: range) -> Recipe:
    def make(machine: Host) -> Inputs:
        from sklearn.cluster import KMeans

        X, _ = blobs(n, d, 20)(Host())
        sample = X[:: max(1, n // 50_000)]
        stack = np.array([KMeans(k, n_init=1, random_state=0).fit(sample).predict(X) for k in cluster_counts])
        return machine.put(X), machine.put(stack)

    return make


def with_k_means(points: Callable[[Host], np.ndarray], k: int, dtype: str = "float32") -> Recipe:
    """Label points that are made on the host by k-means, fitted to a sample of them."""

    def make(machine: Host) -> Inputs:
        from sklearn.cluster import KMeans

        X = points(Host()).astype(dtype, copy=False)
        model = KMeans(k, n_init=1, random_state=0).fit(X[:: max(1, len(X) // 50_000)])
        return machine.put(X), machine.put(model.predict(X))

    return make


def jittered(path: Path, n: int, host: Host) -> np.ndarray:
    with np.load(path) as arrays:
        X = arrays["X"]
    return X[host.rng.integers(len(X), size=n)] + host.rng.normal(0, 0.002 * X.std(), (n, X.shape[1]))


def patches(side: int, n: int, host: Host) -> np.ndarray:
    """Cut square colour patches from scikit-learn's two photographs."""
    from sklearn.datasets import load_sample_images

    windows = np.lib.stride_tricks.sliding_window_view(
        np.stack(load_sample_images().images), (side, side), (1, 2)
    )
    every = windows.reshape(-1, 3 * side**2)
    return every[host.rng.choice(len(every), n, replace=False)] / 255


def places(n: int, host: Host) -> np.ndarray:
    """Scatter places about 300 towns of Zipf sizes, in a box as large as Europe."""
    towns = host.rng.uniform([35, -10], [65, 40], (300, 2))[host.rng.zipf(1.3, n) % 300]
    return np.radians(towns + host.rng.normal(size=(n, 2)) * host.rng.lognormal(-1, 1, (n, 1)).clip(max=4))


def sparse_documents(n: int, words: int, k: int) -> Recipe:
    def make(machine: Host) -> Inputs:
        from scipy import sparse

        X = machine.uniform((n, words)) * (machine.uniform((n, words)) < 0.01)
        return sparse.csr_array(X), machine.labels(k, (n,))

    return make


def distance_matrix(n: int, k: int) -> Recipe:
    def make(machine: Host) -> Inputs:
        from scipy.spatial.distance import cdist

        X, labels = blobs(n, 8, k)(machine)
        return cdist(X, X), labels

    return make


def converted(recipe: Recipe, *converters: Callable[[Array], object]) -> Recipe:
    """The same values in other containers or types, with one converter for each input."""
    return lambda machine: tuple(
        convert(array) for convert, array in zip(converters, recipe(machine), strict=True)
    )


def from_file(path: Path, *keys: str) -> Recipe:
    def make(machine: Host) -> Inputs:
        with np.load(path) as arrays:
            return tuple(machine.put(arrays[key]) for key in keys)

    return make
