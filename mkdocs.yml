site_name: siftvote
theme: readthedocs
use_directory_urls: false
strict: true
validation:
  anchors: warn
nav:
  - index.md
  - Start: [page.md, walkthroughs.md, report.md]
  - Your data: [data.md, exports.md, preparation.md, design.md, layers.md]
  - Outcomes: [numeric.md, survival.md]
  - Results: [validation.md, permutation.md, markers.md, selection.md, decisions.md, compare.md]
  - Methods: [svm.md, baselines.md, auto.md, boosting.md, chaid.md, images.md]
  - Look up: [reference.md, api.md, from-classyfire-and-weka.md, long-runs.md, limits.md, benchmarks.md, model-format.md, architecture.md]
markdown_extensions: [tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
            filters: ["!^_", "!_$"]
            separate_signature: true
            merge_init_into_class: true
            show_signature_annotations: true
            show_bases: false
