"""The CUDA back end's loops over points."""

from ..point_loops import PointLoops


class CudaPointLoops(PointLoops):
    pass
