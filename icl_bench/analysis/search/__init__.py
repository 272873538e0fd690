"""A stored search -> its decisions, and what a user needs in order to act on them."""
