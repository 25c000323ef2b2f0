site_name: etgtools
site_description: Map mobile eye tracking onto pictures of a place, analyse it, and compare people with models.
strict: true
use_directory_urls: false  # So that the built pages also open without a server.
hooks: [docs/site_pages.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [README.md, CHANGELOG.md]

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the internet.
  navigation_depth: 2
extra_css: [site.css]

nav:
  - Overview: index.md
  - How to:
      - tutorial.md
      - walks.md
      - mapped-fixations.md
      - groups.md
      - variants.md
  - Collect and check:
      - field-guide.md
      - stitching.md
      - review.md
  - Look up:
      - study.md
      - formats.md
      - outputs.md
      - cluster.md
      - mapping.md
      - events.md
      - detectors.md
      - analyses.md
      - scoring.md
      - maps.md
      - statistics.md
      - model.md
      - thesis.md
  - Commands and Python:
      - commands.md
      - api.md
      - reference-etgtools.md
      - reference-gazemodel.md
  - About:
      - benchmarks.md
      - sample-study.md
      - architecture.md
      - changelog.md
      - licence.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: auto
            docstring_options:
              per_style_options:
                google: {returns_multiple_items: false, returns_named_value: false}
            extensions: [docs/site_pages.py:ProseDocstrings]
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
