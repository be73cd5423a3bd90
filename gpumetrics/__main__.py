"""`python -m gpumetrics` is the `gpumetrics` command."""

from .cli import main

if __name__ == "__main__":
    main()
