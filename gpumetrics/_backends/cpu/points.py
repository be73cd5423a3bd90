"""The CPU back end's loops over points."""

from ..point_loops import PointLoops


class CpuPointLoops(PointLoops):
    pass
