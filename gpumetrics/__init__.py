"""Exact clustering metrics on millions of points, on CUDA and on the CPU."""
