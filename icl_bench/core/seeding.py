"""Randomness that depends on its key alone: not on global state, test order or the Python version."""

from hashlib import sha256


def stable_hash(*key: object) -> int:
    """A 256-bit number drawn from the key. Recordings depend on it, so it never changes."""
    return int.from_bytes(sha256("\x1f".join(map(str, key)).encode()).digest())
