"""Bounds the error of interpolating a distance on one of two boxes. docs/far-field.md derives the bound."""

from typing import NamedTuple

import numpy as np


class Separation(NamedTuple):
    """Describes pairs of boxes as one-dimensional interpolation sees them.

    Arrays go by axis, then by pair.
    """

    gaps: np.ndarray  # No two of their points are closer than this.
    reaches: np.ndarray  # The distance is analytic up to this far from either box, in the units of each axis.
    stretches: np.ndarray | float  # A unit of each axis is at most this long.


def in_space(first: np.ndarray, second: np.ndarray) -> Separation:
    """Boxes are (2, d, m) arrays of the least and the greatest coordinates."""
    steps = np.maximum(np.maximum(first[0] - second[1], second[0] - first[1]), 0)
    gaps = np.sqrt(np.einsum("ij,ij->j", steps, steps))
    return Separation(gaps, gaps, 1.0)


def on_sphere(first: np.ndarray, second: np.ndarray, radius: float) -> Separation:
    """Boxes hold latitudes and longitudes. The arc has a kink at the antipode too, which counts as near."""
    cosines = [np.cos(box[:, 0].clip(-np.pi / 2, np.pi / 2)) for box in (first, second)]
    least = cosines[0].min(axis=0) * cosines[1].min(axis=0)
    greatest = np.prod(
        [
            np.cos(np.maximum(np.maximum(box[0, 0], -box[1, 0]), 0).clip(max=np.pi / 2))
            for box in (first, second)
        ],
        axis=0,
    )
    centres, halves = (
        ((first[0] + first[1]) / 2, (second[0] + second[1]) / 2),
        (first[1] - first[0] + second[1] - second[0]) / 2,
    )

    def half_chords(rises: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """The haversine formula bounds them from below, given the differences between the centres."""
        steps = np.maximum(
            abs(np.stack([rises, turns - 2 * np.pi * np.rint(turns / (2 * np.pi))])) - halves, 0
        )
        return np.sqrt(np.sin(steps[0] / 2) ** 2 + least * np.sin(steps[1] / 2) ** 2)

    near = half_chords(*(centres[0] - centres[1]))
    nearest = np.minimum(
        near, half_chords(centres[0][0] + centres[1][0], centres[0][1] - centres[1][1] + np.pi)
    )
    stretches = np.stack([np.ones_like(greatest), np.sqrt(greatest)])
    return Separation(2 * radius * near, 2 * np.arcsinh(nearest / stretches), radius * stretches)


def interpolation_errors(separation: Separation, halves: np.ndarray, degree: int) -> np.ndarray:
    """Bound the error in one distance if a box with these half-widths is interpolated."""
    ratios = separation.reaches / halves
    errors = halves * separation.stretches * worst_on_a_line(ratios, degree)
    return errors.sum(axis=0)


def worst_on_a_line(reaches: np.ndarray, degree: int) -> np.ndarray:
    """Bound the error of interpolating |x - z| at Chebyshev nodes in [-1, 1], for any complex z that far
    away.

    Each node divides the error by the radius of the Bernstein ellipse through z. The factor in front is that
    of a kink where z touches the interval, and that of a square root's branch point where z is far away.
    """
    reaches = np.minimum(reaches, 1e10)
    radii = reaches + np.sqrt(reaches * reaches + 1)
    return (1.1 / degree + 1.6 * degree**-1.5 * reaches) * radii**-degree
