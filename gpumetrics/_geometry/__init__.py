"""Statistics of points: moments, mean distances, separation and diameter."""
