"""Outcome table -> metrics and statistics. No input or output."""
