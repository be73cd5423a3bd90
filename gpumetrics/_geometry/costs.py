"""The cost model: the predicted seconds of every plan, as pure functions of sizes and a machine's `Rates`.

A cost has three terms: pairs in tiles, elements of array operations, and steps, which are the fixed overhead
of planning and starting a loop. The constants below count elements or steps in the code that they price, and
only have to rank plans. `python -m benchmarks.costs` forces each plan and prints its measured time beside the
prediction; docs/bounds.md gives the agreement.
"""

from typing import Any, NamedTuple

import numpy as np

from .._backends.work import COLUMN_START, COLUMN_STOP, ROW_START, ROW_STOP, Rates

ROUND_SECONDS = 0.25  # Ctrl-C and the progress bar are served between rounds of this length.
GAMBLE = 0.08  # This share of the best known cost may be spent on finding out whether bounds help.
REMOTE_GAMBLE = 0.5  # On Dask that is mostly a few trips, which would otherwise rule bounds out for seconds.
VORONOI_GAMBLE = 0.2  # Making Voronoi regions for Dunn's separation may take this share.

_WAVES = 8  # With this many items for each slot, the last ones leave little of the machine idle.
_LONGEST_PIECE = 1024  # A longer square item would fall out of the cache.

# These are in elements of array operations.
_PIECE_SUM = 3  # One row's sum to one piece is cleared, written and folded.
_MASK_ENTRY = 0.22  # One entry of a mask is tested, written and scanned.
_SURVIVOR = 25  # One survivor is listed, and its result is used.
_VARIANCE_BOUND = 35  # One survivor's variance bound is computed from its quadratic form.
_SORTED_VALUE = 10  # One coordinate is sorted into a table of Manhattan sums.
_HALVING = 0.2  # A binary search in such a table takes one step.
_TREE_POINT = 100  # One point is sorted into a tree, and its weight is moved onto the grids.
_FAR_ROW = 100  # One row's sum is found in the walk of the trees, and interpolated.
_MERGED_VALUE = 8  # One coordinate is hashed, and compared with that of its neighbour.
_GUESS = 150  # One row's silhouette is guessed and bounded from its distances to the centres.
_RUN = 0.04  # One run of columns is added to one row's sums.
_SHARED_LABEL = 25  # One label is sorted and cut into runs.

# These are in seconds on one core of the host.
_ITEM = 40e-9  # One item is written to a work list.
_SPARSE_CENTROID = 2e-8  # One stored value enters SciPy's product for the centroids.
_COPY = 2e-9  # One distance is copied, or SciPy takes in one coordinate.
_PYTHON_CALL = 5e-6  # A metric that is written in Python is called once.

# By smooth axes and by whether X has few bits, the far field takes this many pairs for a row's own cluster.
FAR_PAIRS = {(2, True): 1000, (2, False): 3500, (3, True): 17_000, (3, False): 110_000}

# Before the labels are read, a point is taken to meet so many centroids, or so many sampled rows.
USUAL_CLUSTERS, USUAL_SAMPLE = 100, 5000

FAR_ROW_BYTES = 640  # A row of the far field takes this much, with its share of grids and interactions.
MOMENT_BYTES = 40  # Each entry of a covariance matrix takes this much while it is found.
SORTED_VALUE_BYTES = 64  # A table of Manhattan sums takes this much for each value, with its temporaries.


class Problem(NamedTuple):
    """All that the cost of a plan depends on."""

    rates: Rates
    cluster_rates: Rates  # These hold where each item's columns lie in one cluster, as tensor cores need.
    sizes: np.ndarray
    n: int
    d: int
    workspace: int
    far_pairs: float  # The far field sums one row over a cluster in the time of so many pairs, if it applies.

    @property
    def k(self) -> int:
        return len(self.sizes)


def round_up(value: Any, step: int) -> Any:
    return -(-value // step) * step


def padded_widths(rates: Rates, widths: Any) -> Any:
    return round_up(widths, rates.tile_columns) + rates.setup_columns


def rectangles(rates: Rates, heights: Any, widths: Any) -> Any:
    """Price rectangles of pairs on a busy machine."""
    return round_up(heights, rates.tile_rows) * rates.pair_seconds * padded_widths(rates, widths)


def items(rates: Rates, work: np.ndarray) -> np.ndarray:
    return rectangles(
        rates, work[:, ROW_STOP] - work[:, ROW_START], work[:, COLUMN_STOP] - work[:, COLUMN_START]
    )


def overhead(rates: Rates, elements: float = 0, steps: float = 0) -> float:
    return float(elements * rates.element_seconds + steps * rates.step_seconds)


def item_pairs(rates: Rates, total_pairs: float) -> int:
    """Choose the pairs for each item: few enough to keep the machine busy and the rounds short."""
    longest = ROUND_SECONDS / rates.pair_seconds / 4
    return max(rates.least_pairs, int(min(total_pairs, longest) / (rates.slots * _WAVES)))


def piece_length(rates: Rates, total_pairs: float) -> int:
    """Choose the side of a square item."""
    return min(_LONGEST_PIECE, round_up(int(item_pairs(rates, total_pairs) ** 0.5), rates.tile_rows))


def supplied_pair(d: int = 0, threads: int = 1, is_python: bool = False) -> float:
    """Price one distance that is copied from a matrix, or that SciPy computes from d coordinates."""
    return _PYTHON_CALL if is_python else (d + 5) * _COPY / threads if d else _COPY


def sparse_centroids(rates: Rates, n_values: int) -> float:
    return overhead(rates, steps=3) + n_values * _SPARSE_CENTROID


def float32_search(rates: Rates, n_rows: int, width: int) -> float:
    """Price what a search among centroids costs more, besides its tiles, if it starts in float32."""
    return overhead(rates, n_rows * width, 8)


def is_short(rates: Rates, n: int) -> bool:
    """Whether all pairs of n points take less time than the steps of any plan that would skip some."""
    return bool(rectangles(rates, max(n, rates.slots * rates.tile_rows), n) < overhead(rates, steps=8))


# The plans of the silhouette follow.


def one_sided(problem: Problem, n_rows: int) -> float:
    # Closing a cluster costs about as much as 20 coordinates.
    rates, width = problem.rates, problem.n + 20 * problem.k // (problem.d + 8)
    return rectangles(rates, max(n_rows, rates.slots * rates.tile_rows), width)


def symmetric(problem: Problem) -> float:
    rates, sizes = problem.cluster_rates, problem.sizes
    pieces = -float((-sizes // piece_length(rates, problem.n**2 / 2)).sum())
    heights = float(round_up(sizes, rates.tile_rows).sum())
    widths = float(round_up(sizes, rates.tile_columns).sum()) + pieces * rates.setup_columns
    bookkeeping = overhead(rates, problem.n * pieces * _PIECE_SUM, 1) + pieces**2 / 2 * _ITEM
    return heights * widths / 2 * rates.pair_seconds + bookkeeping


def separable(problem: Problem, n_rows: int) -> float:
    halvings = np.log2(problem.sizes).sum() + 6 * problem.k
    elements = problem.d * (n_rows * halvings * _HALVING + problem.n * _SORTED_VALUE)
    steps = 6 + problem.k * (n_rows * 32 + problem.d * SORTED_VALUE_BYTES) / problem.workspace
    return overhead(problem.rates, elements, steps)


def pruned(problem: Problem, n_rows: int, is_mirrored: bool, others: int = 1) -> float:
    """Price the rows' own clusters, two passes over the centres, and some other clusters for each row."""
    rates, sizes, share = problem.cluster_rates, problem.sizes, n_rows / problem.n
    own = rectangles(rates, np.ceil(sizes * share), sizes // 2 if is_mirrored else sizes).sum()
    other = rectangles(rates, np.ceil((n_rows - sizes * share) / (problem.k - 1)), sizes).sum()
    bookkeeping = overhead(rates, n_rows * (problem.k * _MASK_ENTRY + (1 + others) * _SURVIVOR), 8)
    return float(own + others * other + 2 * rectangles(problem.rates, n_rows, problem.k) + bookkeeping)


def has_far_clusters(problem: Problem) -> bool:
    """Whether any cluster is large enough for its trees to save pairs."""
    return bool(problem.sizes.max() > 0.75 * problem.far_pairs)


def far_field(problem: Problem, others: float = 1.4) -> float:
    """Price `pruned` for all rows through trees.

    Another cluster is further off, and takes a third as long.
    """
    rates, sizes, n = problem.rates, problem.sizes, problem.n
    own, other = np.minimum(sizes / 2, problem.far_pairs), np.minimum(sizes, problem.far_pairs / 3)
    sums = (sizes @ own + others * n * other.mean()) * rates.pair_seconds + overhead(
        rates, (1 + others) * n * _FAR_ROW
    )
    bookkeeping = overhead(rates, n * (_TREE_POINT + problem.k * _MASK_ENTRY + (1 + others) * _SURVIVOR), 150)
    return float(sums + 2 * rectangles(rates, n, problem.k) + bookkeeping)


def merging(problem: Problem) -> float:
    return overhead(problem.rates, problem.n * (problem.d * _MERGED_VALUE + 40), 3 + problem.d / 10)


def pilot(problem: Problem) -> float:
    """Price the centres and the trial of the bounds on a few rows."""
    return overhead(problem.rates, problem.n * (problem.d + 8), 8)


def survivors(rates: Rates, counts: np.ndarray, sizes: np.ndarray) -> float:
    """Price `counts` rows against each of the clusters with these sizes."""
    return float(rectangles(rates, counts, sizes).sum()) + overhead(rates, counts.sum() * _SURVIVOR)


def covariances(problem: Problem, sides: np.ndarray, depths: np.ndarray) -> float:
    """Price each cluster's Gram matrix, of this side and depth, and squaring it twice."""
    rates, d = problem.rates, problem.d
    products = (rectangles(rates, sides, sides) * (depths + 2 * sides)).sum() / d
    copied = np.where(problem.sizes < d, sides, depths) * (d + 4)
    return float(products) + overhead(rates, (2.5 * copied + 5 * sides**2).sum(), 8)


def variance_bound(problem: Problem) -> float:
    """Price the variance bound for one survivor."""
    rates = problem.rates
    width = max(problem.d, rates.tile_columns) + rates.setup_columns
    return width * rates.pair_seconds + overhead(rates, _VARIANCE_BOUND)


def alone(problem: Problem) -> float:
    """Price one clustering without a pilot, supposing that two other clusters survive for each row."""
    cheapest = symmetric(problem)
    if (trial := pilot(problem)) < GAMBLE * cheapest:
        cheapest = min(cheapest, 4 * trial + pruned(problem, problem.n, is_mirrored=True, others=2))
    if has_far_clusters(problem):
        cheapest = min(cheapest, far_field(problem))
    return cheapest + overhead(problem.rates, problem.n * problem.d, 5)


def some_rows(problem: Problem, count: int) -> float:
    """Price the exact silhouettes of a few rows."""
    return min(
        one_sided(problem, count), pilot(problem) + pruned(problem, count, is_mirrored=False, others=2)
    )


def guesses(problem: Problem, with_covariances: bool) -> float:
    """Price a guess at every row's silhouette: a pass over the centres, and maybe three quadratic forms."""
    rates, n, k, d = problem.rates, problem.n, problem.k, problem.d
    seconds = rectangles(rates, n, k) + overhead(rates, n * (_GUESS + 2 * d + 3 * k), 20)
    if not with_covariances:
        return float(seconds)
    if 2 * MOMENT_BYTES * (d + 1) ** 2 * (k + 1) > problem.workspace:
        return np.inf
    matrices = covariances(problem, np.full(k, d + 1), round_up(problem.sizes, round_up(2 * d, 128)))
    return float(seconds + matrices + 3 * n * variance_bound(problem))


def shared_pass(rates: Rates, n: int) -> float:
    return rectangles(rates, max(n, rates.slots * rates.tile_rows), n) + overhead(rates, steps=10)


def shared_clusterings(rates: Rates, n: int, counts: np.ndarray, runs: Any = 0) -> np.ndarray:
    """Price what each clustering adds to a shared pass, by its number of clusters and of runs."""
    elements = n * (counts + _SHARED_LABEL) + max(n, rates.slots * rates.tile_rows) * runs * _RUN
    return elements * rates.element_seconds + rates.step_seconds


# The plans of the Dunn index and of DBCV follow.


def pairs_within(rates: Rates, sizes: np.ndarray) -> float:
    return float(rectangles(rates, sizes, sizes // 2).sum())


def pairs_between(problem: Problem) -> float:
    return (
        (float(problem.n) ** 2 - np.square(problem.sizes, dtype=float).sum()) / 2 * problem.rates.pair_seconds
    )


def outermost(problem: Problem) -> float:
    """Price finding the points that lie far enough from their centre to span a diameter."""
    return overhead(problem.rates, 50 * problem.n, 10)


def regions(problem: Problem, count: int) -> float:
    """Price one pass of all points over the centres of this many regions."""
    elements = problem.n * (count * _MASK_ENTRY + problem.d + 20)
    return float(rectangles(problem.rates, problem.n, count)) + overhead(problem.rates, elements, 30)


def density_trees(rates: Rates, sizes: np.ndarray) -> float:
    """Price DBCV's cores, which take one pass within the clusters, and the trees, which take far less."""
    return 1.5 * float(rectangles(rates, sizes, sizes).sum())
