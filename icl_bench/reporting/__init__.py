"""Metrics -> Markdown, CSV, figures and HTML, and the stored outcomes that they are made from."""
