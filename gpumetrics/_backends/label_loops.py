"""The inner loops over labels that each back end implements."""

from .runtime import Runtime


class LabelLoops(Runtime):
    pass
