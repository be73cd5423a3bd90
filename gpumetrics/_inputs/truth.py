"""Reads the arguments that say which labels are noise, background or absent."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, TypeAlias

from .labeling import Labeling
from .labels import Missing
from .noise import check_noise, require_noise_type

MissingTruth: TypeAlias = Literal["raise", "drop", "outside"]


class _Unsaid:
    def __repr__(self) -> str:
        return "<not given>"


UNSAID: Any = _Unsaid()  # This is the default of `noise_true=`, for which None says that there is none.


class Rules(NamedTuple):
    noise: Hashable = None
    noise_true: Hashable = None
    ignore: Hashable = None
    is_outside: bool = False
    doubted: Hashable = None  # The truth must not hold this label, since nothing says whether it is noise.

    def check_types(self, truth: Labeling) -> None:
        require_noise_type(truth, self.noise_true, "labels_true", "noise_true")
        require_noise_type(truth, self.ignore, "labels_true", "ignore")

    def doubt(self) -> ValueError:
        return ValueError(
            f"labels_true holds the noise label {self.doubted!r} too. Pass noise_true={self.doubted!r} "
            "if each such sample is a class of its own, or noise_true=None if they are one class."
        )


def read_rules(
    missing: MissingTruth, noise: Hashable, noise_true: Hashable, ignore: Hashable
) -> tuple[Rules, Missing]:
    """Also return how to read labels that are missing."""
    if missing not in ("raise", "drop", "outside"):
        raise ValueError(f"missing must be 'raise', 'drop' or 'outside', not {missing!r}.")
    is_said, noise_true = noise_true is not UNSAID, None if noise_true is UNSAID else noise_true
    for argument, label in (("noise", noise), ("noise_true", noise_true), ("ignore", ignore)):
        check_noise(label, argument)
    doubted = None if is_said or noise == ignore else noise
    return Rules(
        noise, noise_true, ignore, missing == "outside", doubted
    ), "raise" if missing == "raise" else "drop"
