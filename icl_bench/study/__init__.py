"""Puts the pieces together without pytest: options and stored settings -> cells -> outcomes."""
