"""The searches for the least distance between clusters and the greatest within one."""
