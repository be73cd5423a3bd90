site_name: gpumetrics
site_dir: build/site
strict: true
theme: readthedocs
exclude_docs: "*.py"
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            members_order: alphabetical
            separate_signature: true
            show_root_toc_entry: false
            show_source: false
nav:
  - Start: index.md
  - Using it:
      - recipes.md
      - label-scores.md
      - point-scores.md
      - sweeps.md
      - weights.md
      - plots.md
      - command-line.md
      - migration.md
      - reference.md
  - Running it:
      - backends.md
      - large-data.md
      - accuracy.md
      - benchmarks.md
      - results/cpu.md
      - results/cuda.md
  - How it works:
      - bounds.md
      - far-field.md
      - estimates.md
      - architecture.md
      - testing.md
