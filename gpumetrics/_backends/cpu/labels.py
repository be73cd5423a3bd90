"""The CPU back end's loops over labels."""

from ..label_loops import LabelLoops


class CpuLabelLoops(LabelLoops):
    pass
