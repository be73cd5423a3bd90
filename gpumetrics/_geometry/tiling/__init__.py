"""Cuts rectangles of pairs into work lists, and runs reductions over their tiles."""
