"""All that the statistics may ask of a back end."""

from .label_loops import LabelLoops
from .point_loops import PointLoops


class Backend(LabelLoops, PointLoops):
    """A runtime with both sets of inner loops."""
