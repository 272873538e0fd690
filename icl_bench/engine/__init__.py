"""What the study and the search share: options -> cells, and the one loop that plans, records and replays trials."""
