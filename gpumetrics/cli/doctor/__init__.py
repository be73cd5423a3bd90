"""Checks the kernels against the CPU, on the user's own GPU."""
