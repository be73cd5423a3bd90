"""Pictures of results, drawn with Matplotlib. See docs/plots.md.

Each function draws into `ax`, or into a new figure, and returns what it drew into.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("Plots need Matplotlib. Install it with: pip install matplotlib")

from ._heat_maps import agreement, comparison
from ._silhouette import silhouette
from ._sweep import sweep

__all__ = ["agreement", "comparison", "silhouette", "sweep"]
