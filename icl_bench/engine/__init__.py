"""The one loop that plans, records and replays trials."""
