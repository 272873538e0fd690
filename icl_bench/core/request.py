"""A request, the digest that finds its recording, and its reply."""

import json
from hashlib import sha256
from typing import Any, Literal, NamedTuple

Role = Literal["model", "judge", "embedding"]

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


class Request(NamedTuple):
    body: dict[str, Any]
    draw: int = 0  # tells apart sampled replies to one body
    role: Role = "model"  # decides where it is sent and what it costs; no part of the digest

    @property
    def path(self) -> str:
        if "messages" in self.body:
            return "/chat/completions"
        return "/completions" if "prompt" in self.body else "/embeddings"

    def digest(self) -> str:
        """Part of the cassette format: it never changes."""
        return sha256(f"{self.path}\n{self.draw}\n{_canonical_json(self.body)}".encode()).hexdigest()[:32]

    def prompt_size(self) -> tuple[int, int]:
        """The prompt's bytes, and its number of messages or of texts to embed."""
        if "messages" in self.body:
            contents = [turn.get("content") or "" for turn in self.body["messages"]]
            texts = [content if isinstance(content, str) else json.dumps(content) for content in contents]
        else:
            texts = [self.body["prompt"]] if "prompt" in self.body else self.body["input"]
        return sum(len(text.encode()) for text in texts), len(texts)

    @property
    def token_cap(self) -> int:
        """The most tokens that the reply may have."""
        if self.role == "embedding":
            return 0
        return int(self.body.get("max_tokens") or self.body["max_completion_tokens"])


class Reply(NamedTuple):
    """What a model sent. A token count is None where the server gave none."""

    text: str
    finish: str
    prompt_tokens: int | None = None
    cached_tokens: int | None = None  # the part of the prompt that was read from the server's cache
    completion_tokens: int | None = None  # all that is billed as output, thinking included
    reasoning_tokens: int | None = None  # the part of the output that was thinking
    cache_write_tokens: int | None = None  # the part of the prompt that was written to the server's cache
