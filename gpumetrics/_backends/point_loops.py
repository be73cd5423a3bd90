"""The inner loops over points that each back end implements."""

from .runtime import Runtime


class PointLoops(Runtime):
    pass
