"""Reads the command's files, and matches their rows."""
