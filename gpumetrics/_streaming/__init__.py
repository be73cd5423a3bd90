"""All that is not resident, for labels and points alike: memory maps, memory limits and Dask."""
