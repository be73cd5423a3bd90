"""The CUDA back end's loops over labels."""

from ..label_loops import LabelLoops


class CudaLabelLoops(LabelLoops):
    pass
