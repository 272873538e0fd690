"""Runs, their settings and their outcomes, in the one format that is written. upgrade.py alone knows older ones."""

FORMAT = 4
