"""Every score by name: the statistic that it needs, its formula, its range and its direction."""

import difflib
import functools
from collections.abc import Callable, Iterable, Sequence
from math import inf
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from .._geometry.clustered import ClusteredPoints
from .._geometry.dbcv.densities import densities
from .._geometry.dispersion import Dispersion, dispersion_by_cluster, total_dispersion
from .._geometry.distances.router import Need, has_centroids, has_tiles
from .._geometry.dunn.extent import Form, extent
from .._geometry.short import statistics as short
from .._geometry.short.call import ShortStatistic
from .._geometry.silhouette.estimate import estimate, share_exact_scores
from .._geometry.silhouette.sharing import share_silhouettes
from .._geometry.silhouette.values import mean_silhouette
from .._inputs.metrics import Metric
from .._tables.expected_mi import chance
from .._tables.matching import Hits, majority_hits, matched_hits
from .._tables.tables import NEEDS_COUNTS, BCubed, Tables, bcubed, entropies, pair_counts
from . import geometric, information, pairs


class Score(NamedTuple):
    """A score is a formula of a statistic, which other scores may share.

    The statistic of a label score takes `Tables`, and has a value for each. That of a point score takes
    `ClusteredPoints`.
    """

    name: str
    low: float
    high: float
    statistic: Callable[[Any], Any]
    formula: Callable[..., float]
    higher_is_better: bool = True
    rewards_discarding: bool = False  # The score improves as samples are declared noise.
    needs: Literal["labels_true", "X"] = "labels_true"
    is_symmetric: bool = False  # The two labelings may change places.
    of_equals: float | None = None  # All equal partitions have this score.
    is_averaged: bool = False  # The formula takes `average_method` too.
    is_euclidean: bool = False  # The score is built on centroids.
    work: Need = "passes"
    short: ShortStatistic | None = None  # This is the statistic in a short call on a GPU.
    needs_tiles: bool = False  # It exists only for a dense X, and the metrics that we compute.
    obstacle: Callable[[ClusteredPoints], str | None] = (
        ClusteredPoints.why_undefined
    )  # This says why it has no value.
    share: Callable[[Sequence[ClusteredPoints]], None] | None = None  # This fills in many statistics at once.

    def why_undefined(self, tables: Tables) -> str | None:
        if tables.outside is not None and self.name not in OUTSIDE_SCORES:
            return "under missing='outside', only pair and BCubed precision, recall and F1 exist"
        return NEEDS_COUNTS if tables.is_fractional and self.statistic in (pair_counts, chance) else None

    def of(self, tables: Tables, average_method: str = "arithmetic") -> list[float]:
        if self.is_averaged:
            return [self.formula(value, average_method) for value in tables.get(self.statistic)]
        return list(map(self.formula, tables.get(self.statistic)))

    def of_points(self, clustered: ClusteredPoints) -> float:
        return self.formula(clustered.get(self.statistic))


def _share_right(hits: Hits) -> float:
    return hits.right / hits.samples if hits.samples else 1.0


def _bcubed_f1(means: BCubed) -> float:
    return information.weighted_harmonic_mean(*means)


_symmetric = functools.partial(Score, is_symmetric=True)
_lenient = functools.partial(Score, rewards_discarding=True)
_averaged = functools.partial(_symmetric, is_averaged=True, of_equals=1)
_of_centroids = functools.partial(_lenient, needs="X", is_euclidean=True, short=short.dispersions)
_of_pairs = functools.partial(Score, needs="X", work="pairs")


def dunn_in(form: Form) -> Score:
    statistic = functools.partial(extent, form=form)
    score = _lenient("dunn", 0, inf, statistic, geometric.dunn, needs="X")
    return score._replace(
        is_euclidean=form.needs_centroids,
        work="pairs" if form.needs_pairs else "passes",
        short=short.extents if form == Form() else None,
    )


_SCORES = (
    _symmetric("mi", 0, inf, entropies, information.mutual_information, rewards_discarding=True),
    _averaged("nmi", 0, 1, entropies, information.normalized_mutual_information, rewards_discarding=True),
    _averaged("ami", -inf, 1, chance, information.adjusted_mutual_information),
    _symmetric("vi", 0, inf, entropies, information.variation_of_information, False, of_equals=0),
    Score("vi_split", 0, inf, entropies, attrgetter("pred_given_true"), False, of_equals=0),
    _lenient("vi_merge", 0, inf, entropies, attrgetter("true_given_pred"), False, of_equals=0),
    _lenient("homogeneity", 0, 1, entropies, information.homogeneity, of_equals=1),
    Score("completeness", 0, 1, entropies, information.completeness, of_equals=1),
    _symmetric("v_measure", 0, 1, entropies, information.v_measure, rewards_discarding=True, of_equals=1),
    _symmetric("rand", 0, 1, pair_counts, pairs.rand, of_equals=1),
    _symmetric("ari", -0.5, 1, pair_counts, pairs.adjusted_rand, of_equals=1),
    _symmetric("jaccard", 0, 1, pair_counts, pairs.jaccard),
    _symmetric("fowlkes_mallows", 0, 1, pair_counts, pairs.fowlkes_mallows),
    _lenient("pair_precision", 0, 1, pair_counts, pairs.precision),
    Score("pair_recall", 0, 1, pair_counts, pairs.recall),
    _symmetric("pair_f1", 0, 1, pair_counts, pairs.f1),
    _lenient("purity", 0, 1, majority_hits, _share_right, of_equals=1),
    _symmetric("accuracy", 0, 1, matched_hits, _share_right, of_equals=1),
    _lenient("bcubed_precision", 0, 1, bcubed, attrgetter("precision"), of_equals=1),
    Score("bcubed_recall", 0, 1, bcubed, attrgetter("recall"), of_equals=1),
    _symmetric("bcubed_f1", 0, 1, bcubed, _bcubed_f1, of_equals=1),
    # A sweep computes these in this order, so that Calinski-Harabasz can reuse the pass of Davies-Bouldin.
    _of_pairs(
        "silhouette",
        -1,
        1,
        mean_silhouette,
        float,
        work="means",
        short=short.mean_silhouettes,
        share=share_silhouettes,
    ),
    _of_centroids("davies_bouldin", 0, inf, dispersion_by_cluster, geometric.davies_bouldin, False),
    _of_centroids(
        "calinski_harabasz",
        0,
        inf,
        total_dispersion,
        geometric.calinski_harabasz,
        obstacle=geometric.why_no_calinski_harabasz,
    ),
    _of_centroids(
        "inertia", 0, inf, total_dispersion, Dispersion.inertia, False, obstacle=geometric.why_no_inertia
    ),
    dunn_in(Form()),
    _of_pairs("dbcv", -1, 1, densities, geometric.dbcv, needs_tiles=True, obstacle=geometric.why_no_dbcv),
)

CATALOG = {score.name: score for score in _SCORES}
LABEL_SCORES = tuple(score.name for score in _SCORES if score.needs == "labels_true")
DEFAULT_LABEL_SCORES = ("ari", "nmi", "ami", "jaccard", "fowlkes_mallows")
OUTSIDE_SCORES = tuple(
    f"{kind}_{part}" for kind in ("pair", "bcubed") for part in ("precision", "recall", "f1")
)
DEFAULT_POINT_SCORES = ("silhouette", "davies_bouldin", "calinski_harabasz")


def estimated_silhouette(tolerance: float, seed: Sequence[int]) -> list[Score]:
    """Return what stands in for the silhouette under a tolerance: its estimate, and the interval's ends."""
    shared = CATALOG["silhouette"]._replace(
        statistic=functools.partial(estimate, tolerance=tolerance, seed=seed),
        work="sample",
        share=None,
        short=None,
    )
    share = functools.partial(share_exact_scores, tolerance=tolerance)
    ends = [shared._replace(name=f"silhouette_{end}", formula=attrgetter(end)) for end in ("low", "high")]
    return [shared._replace(formula=attrgetter("score"), share=share), *ends]


def find_score(name: object, argument: str, among: Iterable[str] = CATALOG) -> Score:
    """Return the score called `name`, which the caller passed as `argument`."""
    known = list(among)
    if isinstance(name, str) and name in known:
        return CATALOG[name]
    if isinstance(name, str) and name in CATALOG:
        raise ValueError(f"{argument}: {name!r} needs {CATALOG[name].needs}. Use evaluate for it.")
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{argument}: there is no score {name!r}.{hint} Choose from {', '.join(known)}.")


def why_not_for(score: Score, X: Any, metric: Metric) -> str | None:
    """Say why a point score exists for no clustering of this X."""
    if score.is_euclidean and not has_centroids(X, metric):
        form = " with centroids or radii" if score.name == "dunn" else ""
        return f"exists{form} only for a dense X and metric='euclidean'"
    if score.needs_tiles and not has_tiles(X, metric):
        return "exists only for a dense X, and for no precomputed, callable or SciPy metric"
    return None
