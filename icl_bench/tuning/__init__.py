"""From a user's files to a prompt to ship: what `icl-bench tune`, `icl-bench prompt` and the Python functions share."""
