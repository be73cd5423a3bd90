"""Routes each metric to one of three kinds of distances."""
