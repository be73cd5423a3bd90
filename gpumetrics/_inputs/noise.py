"""Checks `noise=`, the label that stands for no cluster, and the other arguments that name one label."""

from numbers import Real
from typing import Any

import numpy as np

from .arrays import on_device_of
from .labeling import Labeling


def check_noise(noise: Any, argument: str = "noise") -> None:
    if noise is None:
        return
    if not (np.isscalar(noise) and noise == noise):
        raise ValueError(
            f"{argument} must be one label, such as -1, not {noise!r}. For NaN and null, use missing='drop'."
        )


def require_noise_type(labeling: Labeling, noise: Any, name: str, argument: str = "noise") -> None:
    """Refuse labels that hold the noise label in another type, since they would be scored as a cluster."""
    if noise is None:
        return
    for spelling in _other_spellings(noise):
        if (value := labeling.value_of(spelling)) is None:
            continue
        with on_device_of(labeling.values):
            is_held = _fits(value, labeling.values.dtype) and bool((labeling.values == value).any())
        if is_held:
            raise TypeError(
                f"{argument} is {noise!r}, but {name} holds {spelling!r}. "
                f"Pass {argument}={spelling!r}, or convert the labels to the type of {argument}."
            )


def _other_spellings(noise: Any) -> list[Any]:
    """Return the same label as text, as bytes or as a number.

    Columns with gaps are often saved with "-1.0".
    """
    if isinstance(noise, Real):
        number = float(noise)
        texts = [str(int(noise)), str(number)] if number.is_integer() else [str(noise)]  # type: ignore[call-overload]
        return [*texts, *map(str.encode, texts)]
    if not isinstance(noise, str | bytes):
        return []
    other = noise.encode(errors="replace") if isinstance(noise, str) else noise.decode(errors="replace")
    for parse in (int, float):
        try:
            return [other, parse(noise)]
        except ValueError:
            continue
    return [other]


def _fits(value: int, dtype: np.dtype) -> bool:
    return np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
