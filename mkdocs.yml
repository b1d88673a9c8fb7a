site_name: memesift
site_description: A self-hosted service that scores memes for hate and for your own policies, and learns from your moderators.
strict: true
use_directory_urls: false # so that the built pages also open from disk

# A path under repository/ names a Markdown file outside docs/. See docs/repository_links.py.
nav:
  - Start:
      - Overview: index.md
      - Getting started: getting-started.md
      - Glossary: glossary.md
  - Guides:
      - Moderating:
          - Policies: policies.md
          - Labels and reviews: reviews.md
          - Altered copies, hash lists and raids: matching.md
          - The console: console.md
          - Moderators' quality: quality.md
          - The judge: judge.md
          - Scores and decisions: decisions.md
          - Statements of reasons and transparency reports: transparency.md
      - Training:
          - Training a model: training.md
          - Retraining: retraining.md
          - Reports and checks: reports.md
          - VisualBERT: visualbert.md
          - Reproducing the paper: reproduce.md
      - Running the service:
          - Access control: access.md
          - Containers: containers.md
          - Scaling: scaling.md
          - Scoring files: batch.md
          - Retention, erasure and backups: keeping.md
  - Reference:
      - API and command line: api.md
      - Python: python.md
      - OpenAI's moderation API: openai.md
      - The webhook: webhook.md
      - Settings, metrics and alerts: operations.md
      - Data: data.md
      - Pictures and texts: inputs.md
      - OCR and languages: reading.md
      - The starter: repository/model_store/starter/README.md
      - Model archives: repository/model_store/README.md
      - Changelog: repository/CHANGELOG.md
  - Design:
      - Architecture: architecture.md
      - Faults and overload: faults.md
      - Results: results.md
      - Speed: speed.md
      - Contributing: repository/CONTRIBUTING.md

hooks:
  - docs/repository_links.py
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # web fonts would be loaded from another host
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
