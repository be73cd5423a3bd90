"""What labelings with the same cluster sizes would share by chance.

Mutual information is an entropy less a conditional entropy, and shuffling the labels changes only the latter.
So this takes the expectation of the conditional entropy. Its terms are never negative, and it stays precise
where the mutual information, its expectation and both entropies all crowd around log n.
"""

from typing import NamedTuple

import numpy as np

from .._backends import label_loops as field
from .tables import FEW_SIZES, Entropies, Tables, entropies


class Chance(NamedTuple):
    observed: Entropies
    conditional: float  # This is the expectation of the smaller of the two conditional entropies.


class _Profile(NamedTuple):
    """The distinct cluster sizes of every side, by side. Table t has sides 2t (rows) and 2t + 1 (columns)."""

    sides: np.ndarray
    sizes: np.ndarray
    repeats: np.ndarray


def chance(tables: Tables) -> list[Chance]:
    tables.require_counts()
    observed = tables.get(entropies)
    given_sides = np.array(
        [2 * table + (h.true_given_pred <= h.pred_given_true) for table, h in enumerate(observed)]
    )
    return list(map(Chance, observed, _expected_conditional_entropies(tables, given_sides).tolist()))


def _expected_conditional_entropies(tables: Tables, given_sides: np.ndarray) -> np.ndarray:
    """A term depends only on two cluster sizes, and n samples allow fewer than sqrt(2n) distinct ones."""
    sides, sizes, repeats = _profile(tables)
    if not len(sides):
        return np.zeros(len(given_sides))
    table_of = sides >> 1
    n, given = tables.total(field.SAMPLES)[table_of], given_sides[table_of]
    shares = sizes * repeats / n
    items = np.empty((len(sides), 4), np.int64)
    items[:, 0], items[:, 1] = n, sizes
    items[:, 2], items[:, 3] = sides.searchsorted(given), sides.searchsorted(given, side="right")
    [others] = (sides != given).nonzero()
    terms = shares[others] * tables.backend.expected_log_ratios(items[others], sizes, shares)
    return np.bincount(table_of[others], terms, len(given_sides))


def _profile(tables: Tables) -> _Profile:
    backend, layout = tables.backend, tables.cells.layout
    ends = layout[:, [field.HEIGHT, field.WIDTH]].cumsum()
    # The host sorts a few sizes sooner than a GPU would be told to.
    xp, margins = (
        (backend.xp, tables.margins) if ends[-1] > FEW_SIZES else (np, backend.to_host(tables.margins))
    )
    base = np.uint64(tables.totals[:, field.SAMPLES].max() + 1)
    [occupied] = (margins != 0).nonzero()
    packed = xp.asarray(ends).searchsorted(occupied, side="right").astype(np.uint64) * base
    packed += margins[occupied].view(np.uint64)
    packed, repeats = map(backend.to_host, xp.unique(packed, return_counts=True))
    noise = tables.totals[:, field.ROW_NOISE : field.COLUMN_NOISE + 1].ravel()
    [noisy] = noise.nonzero()
    if len(noisy):
        singletons = noisy.astype(np.uint64) * base + 1
        places = packed.searchsorted(singletons)
        packed, repeats = np.insert(packed, places, singletons), np.insert(repeats, places, noise[noisy])
    sides, sizes = np.divmod(packed, base)
    return _Profile(sides.view(np.int64), sizes.view(np.int64), repeats)
