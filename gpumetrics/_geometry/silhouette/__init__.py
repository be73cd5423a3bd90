"""The plans that find each point's mean distances to its own and its nearest cluster."""
