"""Short calls on a GPU, whose time is that of the host's launches and waits.

The host numbers and sorts the labels, the device makes the passes over X for all clusterings at once, and
the host applies the same formulas as always to what comes back. X never leaves the device.
"""
