"""What each experiment asks, round by round. No input or output."""
