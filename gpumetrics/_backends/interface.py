"""All that the statistics may ask of a back end."""

from .label_loops import LabelLoops
from .point_loops import PointLoops
from .tree_loops import TreeLoops


class Backend(LabelLoops, PointLoops, TreeLoops):
    """A runtime with all the inner loops."""
