site_name: siftvote
theme: readthedocs
use_directory_urls: false
strict: true
validation:
  anchors: warn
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
