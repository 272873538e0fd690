"""A request, the digest that finds its recording, and its reply."""

import json
from hashlib import sha256
from typing import Any, NamedTuple

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


class Request(NamedTuple):
    body: dict[str, Any]
    draw: int = 0  # tells apart sampled replies to one body

    @property
    def path(self) -> str:
        return "/chat/completions" if "messages" in self.body else "/completions"

    def digest(self) -> str:
        """Part of the cassette format: it never changes."""
        return sha256(f"{self.path}\n{self.draw}\n{_canonical_json(self.body)}".encode()).hexdigest()[:32]

    def prompt_size(self) -> tuple[int, int]:
        """The prompt's bytes and its number of messages."""
        texts = [turn["content"] for turn in self.body.get("messages", [])] or [self.body["prompt"]]
        return sum(len(text.encode()) for text in texts), len(texts)


class Reply(NamedTuple):
    """What a model sent. A token count is None where the server gave none."""

    text: str
    finish: str
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
