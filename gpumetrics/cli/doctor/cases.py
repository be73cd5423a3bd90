"""Small calls that between them use every public function and launch every kernel.

`gpumetrics doctor` runs them on a GPU. The tests run them on an emulator, and fail if a kernel is not
reached. Sizes are odd, so that tiles are ragged.
"""

import inspect
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist

import gpumetrics as gm

from ..._plans import traced

Case: TypeAlias = Callable[..., Any]  # takes `backend=`
Family: TypeAlias = Iterator[tuple[str, Case]]

PUBLIC = {name: value for name, value in vars(gm).items() if inspect.isfunction(value) and name[0] != "_"}
METRICS = ("sqeuclidean", "cosine", "correlation", "manhattan", "chebyshev", "canberra")


def labels(n: int, k: int, seed: int, dtype: type = np.int64) -> np.ndarray:
    return np.random.default_rng(seed).integers(k, size=n).astype(dtype)


def blobs(n: int, d: int, k: int, dtype: type = np.float32, spread: float = 4) -> tuple[Any, Any]:
    random, members = np.random.default_rng(0), labels(n, k, seed=1)
    X = spread * random.normal(size=(k, d))[members] + random.normal(size=(n, d))
    return X.astype(dtype), members


def _each_function() -> Family:
    X, members = blobs(151, 3, 4)
    truth = labels(151, 3, seed=2)
    arguments = {"X": X, "labels": members, "labels_true": truth, "labels_pred": members}
    arguments |= {"contingency": np.array([[5, 1, 0], [1, 4, 1], [2, 0, 3]]), "n_samples": 17}
    arguments |= {"clusterings": [members, truth]}
    for name, function in PUBLIC.items():
        parameters = inspect.signature(function).parameters
        required = [key for key, value in parameters.items() if value.default is value.empty]
        given = {key: arguments[key] for key in required if key in arguments}
        if "X" in parameters:
            given["X"] = X
        if "random_state" in parameters:
            given["random_state"] = 0
        yield name, partial(function, **given)


def _table_regimes() -> Family:
    for n, k, dtype in [
        (1001, 3, np.uint8),
        (20_001, 131, np.int32),
        (100_001, 257, np.int16),
        (3001, 2000, np.int64),
    ]:
        pair = labels(n, k, 1, dtype), labels(n, k, 2, dtype)
        yield f"AMI of {k} clusters", partial(gm.adjusted_mutual_info_score, *pair)
    yield "labels with gaps", partial(gm.davies_bouldin_score, blobs(301, 2, 5)[0], 3 * labels(301, 5, 1))
    yield "scattered labels", partial(gm.adjusted_rand_score, labels(301, 7, 1) << 40, labels(301, 5, 2) / 2)


def _shapes_of_points() -> Family:
    shapes = [(301, 1, 2), (301, 19, 3), (201, 131, 2), (301, 5, 90), (1201, 7, 12)]
    for function in (gm.silhouette_samples, gm.dunn_score, gm.davies_bouldin_score):
        for shape in shapes:
            for dtype in (np.float32, np.float64):
                name = f"{function.__name__} of {shape} {dtype.__name__}"
                yield name, partial(function, *blobs(*shape, dtype))


def _metrics() -> Family:
    X, members = blobs(139, 5, 3)
    for function in (gm.silhouette_samples, gm.dunn_score):
        for metric in METRICS:
            yield f"{function.__name__} {metric}", partial(function, X, members, metric=metric)
        yield f"{function.__name__} minkowski", partial(function, X, members, metric="minkowski", p=3)
        yield (
            f"{function.__name__} precomputed",
            partial(function, cdist(X, X), members, metric="precomputed"),
        )


def _sparse_points() -> Family:
    X, members = blobs(139, 37, 3)
    for metric in ("euclidean", "manhattan", "cosine"):
        yield (
            f"sparse {metric}",
            partial(gm.silhouette_samples, csr_array(X * (X > 2)), members, metric=metric),
        )


def _by_plan(plans: dict[str, str], function: Case, *arguments: Any, **options: Any) -> Any:
    with traced(**plans) as ran:
        result = function(*arguments, **options)
    if any(set(ran[decision]) != {plan} for decision, plan in plans.items()):
        raise RuntimeError(f"The plans {plans} were forced, but {dict(ran)} ran.")
    return result


def _plans_for_larger_data() -> Family:
    """Left to itself, the planner takes all pairs for anything this small."""
    for dtype in (np.float32, np.float64):
        for d, plan in itertools.product((3, 37), ("symmetric", "variance")):
            silhouettes = partial(_by_plan, {"silhouette": plan}, gm.silhouette_samples)
            yield f"{plan} in {d}-d {dtype.__name__}", partial(silhouettes, *blobs(701, d, 3, dtype, 0.3))
        X, members = blobs(301, 5, 7, dtype)
        separable = partial(_by_plan, {"silhouette": "separable"}, gm.silhouette_samples, metric="manhattan")
        yield f"separable {dtype.__name__}", partial(separable, X, members)
        shared = partial(_by_plan, {"sweep": "shared"}, gm.evaluate, scores=["silhouette"])
        yield f"shared tiles {dtype.__name__}", partial(shared, [members, members % 2, members // 3], X)
        for cells in ("clusters", "voronoi"):
            plans = {"dunn": "search", "separation": cells, "diameter": "outermost"}
            yield f"Dunn by {cells} {dtype.__name__}", partial(_by_plan, plans, gm.dunn_score, X, members)


def _linear_time_plans() -> Family:
    for dtype in (np.float32, np.float64):
        far_field = partial(_by_plan, {"silhouette": "far_field"}, gm.silhouette_samples)
        X, members = blobs(1301, 2, 2, dtype)
        yield f"far field {dtype.__name__}", partial(far_field, X, members)
        yield (
            f"far field on a sphere {dtype.__name__}",
            partial(far_field, X[:701] / 30, members[:701], metric="haversine"),
        )
        merged = partial(_by_plan, {"silhouette": "merged"}, gm.silhouette_samples)
        yield f"merged copies {dtype.__name__}", partial(merged, X.round(1), members)
        for plan in ("centroids", "moments"):
            estimate = partial(_by_plan, {"estimate": plan}, gm.estimate_silhouette, tolerance=0.05)
            yield f"estimate by {plan} {dtype.__name__}", partial(estimate, *blobs(401, 7, 3, dtype))
    yield "far field in 3-d", partial(far_field, *blobs(1301, 3, 2))


def _weights() -> Family:
    (X, members), weights = blobs(301, 19, 3), labels(301, 7, seed=3) / 2
    yield (
        "weighted labels",
        partial(gm.normalized_mutual_info_score, members, labels(301, 5, 2), sample_weight=weights),
    )
    yield "weighted centroids", partial(gm.davies_bouldin_score, X, members, sample_weight=weights)
    for plan, metric in [("one_sided", "euclidean"), ("symmetric", "euclidean"), ("separable", "manhattan")]:
        silhouettes = partial(_by_plan, {"silhouette": plan}, gm.silhouette_samples)
        yield f"weighted {plan}", partial(silhouettes, X, members, metric=metric, sample_weight=weights)
    shared = partial(_by_plan, {"sweep": "shared"}, gm.evaluate, scores=["silhouette"])
    yield "weighted shared tiles", partial(shared, [members, members % 2], X, sample_weight=weights)


def _densities_and_averages() -> Family:
    for dtype in (np.float32, np.float64):
        X, members = blobs(401, 3, 3, dtype, 1)
        dbcv = partial(_by_plan, {"density_separation": "voronoi"}, gm.dbcv_score)
        yield f"DBCV {dtype.__name__}", partial(dbcv, X, members)
        yield f"DBCV of copies {dtype.__name__}", partial(dbcv, X[members], members // 2, "sqeuclidean")
        for form in [("average", "average"), ("centroid", "max_radius")]:
            plans = {"mean_pairs": "direct"} if "average" in form else {}
            dunn = partial(_by_plan, plans, gm.dunn_score, separation=form[0], diameter=form[1])
            yield f"Dunn {form} {dtype.__name__}", partial(dunn, X, members)
    yield "DBCV cosine", partial(gm.dbcv_score, *blobs(151, 9, 3), "cosine")
    yield (
        "Dunn of precomputed means",
        partial(gm.dunn_score, cdist(X, X), members, metric="precomputed", diameter="average"),
    )


def _short_calls() -> Family:
    X, members = blobs(139, 5, 3)
    runs = [members, members % 2, labels(139, 17, seed=4)]
    for metric, scores in [("euclidean", None), ("cosine", ["silhouette", "dunn"])]:
        yield f"short sweep {metric}", partial(gm.evaluate, runs, X, scores=scores, metric=metric)


def _as_a_long_call(case: Case, **options: Any) -> Any:
    """A call this small would otherwise leave most of its steps to the host."""
    with traced(call="long"):
        return case(**options)


_FAMILIES = (
    _table_regimes,
    _shapes_of_points,
    _metrics,
    _sparse_points,
    _plans_for_larger_data,
    _linear_time_plans,
    _weights,
    _densities_and_averages,
)
CASES: dict[str, Case] = {
    name: partial(_as_a_long_call, case) for family in _FAMILIES for name, case in family()
}
CASES |= {name: case for family in (_each_function, _short_calls) for name, case in family()}


def numbers_in(result: Any) -> np.ndarray:
    """Return every number of a result, in one flat array."""
    if hasattr(result, "samples"):
        return numbers_in(result.samples)
    if hasattr(result, "score"):
        return numbers_in(result.score)
    if hasattr(result, "scores"):
        return numbers_in(list(result.scores().values()))
    if hasattr(result, "columns"):
        return numbers_in([result[column] for column in result.columns])
    return np.asarray(result.toarray() if issparse(result) else result, np.float64).ravel()
