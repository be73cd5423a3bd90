"""Times gpumetrics beside other libraries, after checking its values. Run `python -m benchmarks --help`."""
