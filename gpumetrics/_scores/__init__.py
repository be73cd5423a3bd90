"""Formulas that turn statistics into numbers."""
