"""Tables, moments and distances: planned once, run on either back end."""
