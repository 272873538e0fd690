"""Every stored format but the cassette's lines: runs, their settings and their outcomes."""
