"""Launches the tile kernels, one block per work item."""

import itertools
from typing import Any

import numpy as np

from .. import reductions
from ..point_loops import PointLoops
from ..reductions import Reduction
from ..runtime import Array
from ..work import Block, Norm, Pairs, Rates, Source
from .card import TILE_ROWS, card_of
from .kernel import C_TYPES, Kernel

_TENSOR_WIDTHS = range(16, 8193)  # Fewer columns gain too little, and the rounding of more is too coarse.

_NORMS = list(itertools.product(("float", "double"), ("SQUARED", "MANHATTAN", "CHEBYSHEV", "MINKOWSKI")))
_PRODUCTS = [("float", "PRODUCT"), ("double", "PRODUCT")]
_BLOCK, _ARC = ("double", "BLOCK"), ("double", "ARC")
_TENSORS = [("float", "TENSOR"), ("float", "RAGGED_TENSOR")]
_KERNELS: dict[type, Kernel] = {
    reductions.TileSums: Kernel("tiles.cu", "tile_sums", [*_NORMS, _ARC, *_TENSORS]),
    reductions.TileWeightedSums: Kernel("tiles.cu", "tile_weighted_sums", [*_NORMS, _ARC, *_TENSORS]),
    reductions.TileRangeSums: Kernel(
        "tiles.cu", "tile_range_sums", [("float", "SQUARED"), ("double", "SQUARED"), _ARC]
    ),
    reductions.TileFold: Kernel("tiles.cu", "tile_fold", [*_NORMS, _ARC, _BLOCK]),
    reductions.TileSpread: Kernel("tiles.cu", "tile_spread", [*_NORMS, _ARC, _BLOCK]),
    reductions.TileLeast: Kernel("tiles.cu", "tile_least", [*_NORMS, _ARC, _BLOCK]),
    reductions.TileInversePowers: Kernel("tiles.cu", "tile_inverse_powers", [*_NORMS, _ARC]),
    reductions.TileSelect: Kernel("tiles.cu", "tile_select", _NORMS),
    reductions.TileStore: Kernel("tiles.cu", "tile_store", [*_NORMS, *_PRODUCTS]),
    reductions.TileQuadratic: Kernel("tiles.cu", "tile_quadratic", _PRODUCTS),
}


def element_strides(matrix: Array) -> tuple[int, int]:
    return matrix.strides[0] // matrix.itemsize, matrix.strides[1] // matrix.itemsize


class CudaTileLoops(PointLoops):
    device: Any

    def rates(self, source: Source | None) -> Rates:
        return card_of(self.xp, self.device.id).rates(source)

    def gains_from_centres(self, pairs: Pairs) -> bool:
        is_suited = pairs.norm == Norm.EUCLIDEAN and pairs.left.dtype == np.float32
        return (
            is_suited and pairs.left.shape[1] in _TENSOR_WIDTHS and int(self.device.compute_capability) >= 80
        )

    def reduce_tiles(self, source: Source, rows: Array, items: np.ndarray, reduction: Reduction) -> None:
        variant, inputs = _block_inputs(source) if isinstance(source, Block) else _pair_inputs(source)
        arguments = [*inputs, rows, self.asarray(items)]
        for name, value in vars(reduction).items():
            # A kernel takes the width of an output matrix after its pointer.
            arguments += [value, *value.shape[1:]] if name.startswith("out") else [value]
        _KERNELS[type(reduction)].launch(self.xp, len(items), TILE_ROWS, *arguments, variant=variant)


def _pair_inputs(pairs: Pairs) -> tuple[tuple[str, str], tuple[Any, ...]]:
    takes_root = pairs.norm == Norm.EUCLIDEAN
    method = "SQUARED" if takes_root else pairs.norm.name
    if pairs.centres is not None:
        method = "RAGGED_TENSOR" if pairs.left.shape[1] % 4 else "TENSOR"
    arrays = pairs.left, pairs.right, pairs.left_low, pairs.right_low, pairs.centres, pairs.right_codes
    no_block = None, None, 0, 0, None, None
    return (C_TYPES[pairs.left.dtype], method), (*arrays, pairs.left.shape[1], pairs.p, takes_root, *no_block)


def _block_inputs(block: Block) -> tuple[tuple[str, str], tuple[Any, ...]]:
    values = (block.values, None) if block.values.dtype == np.float32 else (None, block.values)
    no_pairs = *[None] * 6, 0, 0.0, False
    return _BLOCK, (
        *no_pairs,
        *values,
        *element_strides(block.values),
        block.columns,
        block.diagonal,
    )
