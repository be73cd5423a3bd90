"""Unites sorted sets of labels, whose types may differ."""

from collections.abc import Sequence

import numpy as np

from .._inputs.labeling import as_objects, is_ascending


def united(sets: Sequence[np.ndarray], what: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return all labels, sorted, and for each set the positions of its labels among them."""
    if all(each.dtype == sets[0].dtype and np.array_equal(each, sets[0]) for each in sets[1:]):
        return sets[0], [np.arange(len(sets[0]))] * len(sets)
    filled = [each for each in sets if len(each)] or [sets[0]]
    # NumPy would turn 1 into "1" beside a string, and round int64 beside uint64.
    if len({each.dtype.kind for each in filled}) > 1:
        filled = [np.fromiter(as_objects(each), object, len(each)) for each in filled]
    try:
        # Asking for the index selects the stable sort, which merges sorted runs in linear time.
        labels, _, ranks = np.unique(np.concatenate(filled), return_index=True, return_inverse=True)
        is_ordered = labels.dtype != object or set(map(type, labels[:1])) == {str} or is_ascending(labels)
    except TypeError:
        is_ordered = False
    if not is_ordered:
        examples = {type(label): repr(label) for each in filled for label in as_objects(each[:1])}
        raise TypeError(
            f"The {what} cannot be ordered together ({' and '.join(examples.values())}). "
            "Use the same type of label in every batch or chunk."
        )
    return labels, np.split(ranks, np.cumsum([len(each) for each in sets[:-1]]))
