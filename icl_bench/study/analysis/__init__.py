"""A cell's outcomes -> its metrics, verdicts and advice. No input or output."""
