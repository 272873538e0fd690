"""A user's own task, read from the files that they already have."""
