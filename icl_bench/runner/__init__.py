"""Options -> cells, and the one loop that plans, records, replays and prunes them. It needs no pytest."""
