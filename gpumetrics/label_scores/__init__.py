"""Scores of a clustering against known labels: one score, one function.

Labels are 1-D, of any type that can be sorted, in a list, an array, a tensor or a data frame's column.
`backend` is "auto", "cpu" or "cuda", and defaults to the environment variable GPUMETRICS_BACKEND or "auto".
"""
