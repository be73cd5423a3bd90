"""The statistics of points: centroids, mean distances, separation and diameter."""
