"""Label scores on shapes that nothing was tuned to, in every container, and out of core."""

import importlib.util
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import gpumetrics as gm

from .case import QUICK_ENOUGH, Case, K, M, short
from .datasets import Inputs, Recipe, converted, labelings
from .label_tasks import FUNCTIONS, as_codes
from .machines import Array, Host
from .peers import Peer
from .tasks import require_close

_CHUNK = 10 * M
_WIDEST_FOR_GENIECLUST = 2 * K  # labels, since it makes a dense table

_IN_MEMORY = Peer(
    "our call in memory", "gpumetrics", "gpumetrics", prepare=lambda pair: tuple(map(np.array, pair))
)
_ON_INTEGERS = Peer("our call on integers", "gpumetrics", "gpumetrics", prepare=as_codes)


def _both(recipe: Recipe, convert: Callable[[Array], Array]) -> Recipe:
    return converted(recipe, convert, convert)


def _mostly_copied(n: int, draw: Callable[[np.random.Generator], np.ndarray]) -> Recipe:
    def make(machine: Host) -> Inputs:
        true = draw(machine.rng)
        return true, np.where(machine.uniform((n,)) < 0.7, true, draw(machine.rng))

    return make


def _unrelated(n: int, k: int) -> Recipe:
    """With no cell of two samples, so that SciPy's largest matching can check the heaviest."""
    return lambda machine: np.divmod(machine.rng.choice(k * k, n, replace=False), k)


_SHAPES: dict[str, Callable[[int, int], Recipe]] = {
    "": labelings,
    "Zipf sizes": lambda n, k: _mostly_copied(n, lambda rng: rng.zipf(1.5, n) % k),
    "one giant cluster": lambda n, k: _mostly_copied(
        n, lambda rng: rng.integers(k, size=n) * (rng.random(n, np.float32) < 0.01)
    ),
    "sorted": lambda n, k: _both(labelings(n, k), np.sort),
    "64-bit IDs": lambda n, k: _both(labelings(n, k), lambda y: y.view(np.uint64) * 0x9E3779B97F4A7C15),
    "unrelated": _unrelated,
    "as a dense table": lambda n, k: lambda machine: (gm.contingency_matrix(*labelings(n, k)(machine)), n),
    "as a sparse table": lambda n, k: (
        lambda machine: (gm.contingency_matrix(*labelings(n, k)(machine), sparse=True), n)
    ),
    "2 against a truth": lambda n, k: labelings(n, k, 2),
    "5 against a truth": lambda n, k: labelings(n, k, 5),
    "2 clusterings": lambda n, k: lambda machine: labelings(n, k, 2)(machine)[1:],
    "5 clusterings": lambda n, k: lambda machine: labelings(n, k, 5)(machine)[1:],
}


def _names(labels: Array) -> Array:
    return np.array([f"cluster {label}" for label in range(labels.max() + 1)], object)[labels]


def _gaps(labels: Array) -> Array:
    return np.arange(len(labels)) % 17 == 3


def _mapped(labels: Array) -> Array:
    with tempfile.TemporaryFile() as file:  # the map outlives it
        labels.tofile(file)
        return np.memmap(file, labels.dtype, "r", shape=labels.shape)


# The module that holds the labels, and how.
_CONTAINERS: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    name: ("numpy", lambda _, y, name=name: y.astype(name))
    for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "float32", "bool")
} | {
    "fractions": ("numpy", lambda _, y: y / 7),
    "floats with NaN": ("numpy", lambda _, y: np.where(_gaps(y), np.nan, y)),
    "a strided view": ("numpy", lambda _, y: y.repeat(2)[::2]),
    "fixed-width strings": ("numpy", lambda _, y: _names(y).astype(str)),
    "an object array": ("numpy", lambda _, y: _names(y)),
    "a list of integers": ("numpy", lambda _, y: y.tolist()),
    "a list of booleans": ("numpy", lambda _, y: (y > 0).tolist()),
    "a list of strings": ("numpy", lambda _, y: _names(y).astype(str).tolist()),
    "a list with None": ("numpy", lambda _, y: np.where(_gaps(y), np.array(None), _names(y)).tolist()),
    "a map": ("numpy", lambda _, y: _mapped(y)),
    "a map of float32": ("numpy", lambda _, y: _mapped(y.astype(np.float32))),
    "pandas integers": ("pandas", lambda pd, y: pd.Series(y)),
    "pandas integers with NA": ("pandas", lambda pd, y: pd.Series(y, dtype="Int64").mask(_gaps(y))),
    "pandas strings": ("pandas", lambda pd, y: pd.Series(_names(y), dtype="string")),
    "a pandas categorical": ("pandas", lambda pd, y: pd.Series(_names(y), dtype="category")),
    "Polars integers": ("polars", lambda pl, y: pl.Series(y)),
    "Polars strings": ("polars", lambda pl, y: pl.Series(_names(y).tolist())),
    "a Polars categorical": ("polars", lambda pl, y: pl.Series(_names(y), dtype=pl.Categorical)),
    "Arrow chunks": ("pyarrow", lambda pa, y: pa.chunked_array(np.array_split(y, 7))),
    "Arrow strings": ("pyarrow", lambda pa, y: pa.array(_names(y))),
    "an Arrow dictionary": ("pyarrow", lambda pa, y: pa.array(_names(y)).dictionary_encode()),
    "PyTorch tensors": ("torch", lambda torch, y: torch.as_tensor(y)),
    "JAX arrays": ("jax.numpy", lambda jnp, y: jnp.asarray(y)),
    "Dask arrays": ("dask.array", lambda da, y: da.from_array(y, min(_CHUNK, len(y) // 4), name=False)),
}


class _Row(NamedTuple):
    function: str
    n: int
    k: int
    shape: str = ""
    container: str = ""  # by default, NumPy's int64


# Each function, size, shape and container occurs at least once.
_SURVEY = (
    _Row("ARI", 200 * K, 30),
    _Row("ARI", M, 2 * K, "Zipf sizes"),
    _Row("ARI", M, 50, "one giant cluster"),
    _Row("ARI", M, 40, "sorted"),
    _Row("ARI", 100 * M, 50, "one giant cluster", "int32"),
    _Row("ARI", 10 * K, 100, "", "Dask arrays"),
    _Row("ARI", M, 100, "", "Dask arrays"),
    _Row("Rand", 10 * K, 100, "64-bit IDs"),
    _Row("Rand", M, 2, "", "bool"),
    _Row("Fowlkes-Mallows", 100 * M, 100, "", "uint8"),
    _Row("MI", 100, 5, "", "pandas strings"),
    _Row("MI", M, 100, "", "a strided view"),
    _Row("NMI", M, M),
    _Row("NMI", M, 100 * K, "64-bit IDs"),
    _Row("NMI", 100 * M, 2 * K, "Zipf sizes", "int16"),
    _Row("AMI", 100, 100),
    _Row("AMI", 10 * K, 2 * K, "Zipf sizes", "uint16"),
    _Row("V-measure", M, 100, "", "float16"),
    _Row("V-measure", 10 * K, 100, "", "Polars strings"),
    _Row("homogeneity", 100, 5, "", "a list of strings"),
    _Row("homogeneity", M, 100, "", "PyTorch tensors"),
    _Row("completeness", M, 100, "sorted", "JAX arrays"),
    _Row("homogeneity_completeness_v_measure", 10 * K, 100, "", "a pandas categorical"),
    _Row("pair_confusion_matrix", M, 100, "", "a list of integers"),
    _Row("pair_confusion_matrix", 10 * K, 2, "", "a list of booleans"),
    _Row("contingency_matrix", 10 * K, K),
    _Row("contingency_matrix", 100 * K, K),
    _Row("contingency_matrix", M, 100),
    _Row("contingency_matrix", M, 2 * K, "Zipf sizes"),
    _Row("contingency_matrix", 10 * K, 100, "", "fixed-width strings"),
    _Row("sparse contingency_matrix", M, M, "", "uint32"),
    _Row("sparse contingency_matrix", 100, 5, "", "an Arrow dictionary"),
    _Row("entropy", M, 100, "", "fractions"),
    _Row("entropy", M, M),
    _Row("entropy", 100 * M, 100, "", "int8"),
    _Row("joint_entropy", 10 * K, 10 * K, "", "pandas integers"),
    _Row("conditional_entropy", M, K, "", "Arrow chunks"),
    _Row("variation_of_information", M, K, "", "a map"),
    _Row("Jaccard", M, 100, "", "Polars integers"),
    _Row("purity", M, M),
    _Row("purity", 10 * K, 100, "", "float32"),
    _Row("accuracy", 100 * K, 30),
    _Row("accuracy", 150 * K, 30),
    _Row("accuracy", M, 30),
    _Row("accuracy", 100 * K, K),
    _Row("accuracy", 100 * K, 30 * K, "unrelated"),
    _Row("accuracy", M, 300 * K, "unrelated"),
    _Row("mapping", M, K),
    _Row("splits", M, 100 * K),
    _Row("merges", 10 * K, 100, "", "an object array"),
    _Row("ARI of two halves added", M, 100 * K),
    _Row("ARI with noise", M, 2 * K, "Zipf sizes"),
    _Row("ARI dropping missing labels", M, 100, "", "floats with NaN"),
    _Row("ARI dropping missing labels", 10 * K, 100, "", "pandas integers with NA"),
    _Row("ARI dropping missing labels", 10 * K, 100, "", "a list with None"),
    _Row("expected_mutual_information", 100, 3, "as a sparse table"),
    _Row("expected_mutual_information", 10 * K, 100, "as a dense table"),
    _Row("MI of a table", M, K, "as a dense table"),
    _Row("MI of a table", M, M, "as a sparse table"),
    _Row("evaluate, ARI", 10 * K, 30, "2 against a truth"),
    _Row("evaluate, ARI", M, 100, "5 against a truth"),
    _Row("agreement, ARI", M, 100, "2 clusterings"),
    _Row("agreement, ARI", 10 * K, 30, "5 clusterings"),
)


def _is_installed(container: str) -> bool:
    return not container or importlib.util.find_spec(_CONTAINERS[container][0].partition(".")[0]) is not None


def _held(recipe: Recipe, container: str) -> Recipe:
    module, hold = _CONTAINERS[container]
    return _both(recipe, lambda labels: hold(importlib.import_module(module), labels))


def _surveyed(row: _Row) -> Case:
    (task, peers, on_integers), recipe = FUNCTIONS[row.function], _SHAPES[row.shape](row.n, row.k)
    if row.container:
        recipe = _held(recipe, row.container)
    is_compact = row.k <= _WIDEST_FOR_GENIECLUST and row.shape != "64-bit IDs"
    if is_compact and (not row.container or row.container.startswith(("int", "uint"))):
        peers = peers | dict.fromkeys(on_integers, 2)
    parts = row.function, f"{short(row.n)} labels", f"k = {short(row.k)}", row.shape, row.container
    task = task if row.n > M else replace(task, thinning=None)  # not every container can be thinned
    return Case(f"Labels: {', '.join(filter(None, parts))}", task, recipe, peers, or_seconds=QUICK_ENOUGH)


def _as_in_memory(inputs: Inputs, value: float) -> str:
    require_close(value, gm.adjusted_rand_score(*map(np.array, inputs)), absolute=1e-12)
    return "against the labels in memory"


def label_cases() -> Iterator[Case]:
    yield from (_surveyed(row) for row in _SURVEY if _is_installed(row.container))
    ari = replace(FUNCTIONS["ARI"].task, thinning=None)
    for name in filter(
        _is_installed, ("Arrow strings", "an object array", "a list of strings", "a Polars categorical")
    ):
        # Within ten times the time of integers.
        yield Case(f"Labels: ARI, 1M as {name}", ari, _held(labelings(M, 100), name), {_ON_INTEGERS: 0.1})
    for name, k in (
        ("a map", 100),
        ("a map of float32", 100),
        ("Dask arrays", 100),
        ("Dask arrays", 100 * K),
    ):
        if _is_installed(name):
            task, recipe = replace(ari, check=_as_in_memory), _held(labelings(100 * M, k), name)
            yield Case(f"Large: ARI, 100M labels, k = {k:,}, {name}", task, recipe, {_IN_MEMORY: 0.5})
