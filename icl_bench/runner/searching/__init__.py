"""The search on a cell: its size under a cap, its recording, its replay and its picked prompts."""
