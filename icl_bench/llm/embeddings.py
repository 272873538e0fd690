"""A file of embeddings, one line for each text, and the requests that fill it."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Reply, Request
from icl_bench.llm.cassette import Record, append_records, read_records
from icl_bench.llm.responses import MALFORMED, load_body, with_usage

# No token is shorter than a byte, so these stay within OpenAI's 8,192 tokens a text and 300,000 a request.
# The first is part of the file's format, because a digest is taken of the text as it is sent.
LONGEST_TEXT_BYTES, _BYTES_PER_REQUEST = 8000, 250_000
# The most texts in a request at Gemini, at SiliconFlow, at DashScope for two models, and anywhere.
BATCH_SIZES = (100, 64, 20, 10, 1)
_BYTES_PER_TOKEN = 4
_STORED_TYPE = np.dtype("<f2")


class Embedded(NamedTuple):
    """A response to one request."""

    vectors: NDArray[np.float64]  # a row for each text, in the order of the request
    reply: Reply  # holds the usage alone


def _numbers(embedding: Any) -> Any:
    """Some servers send base64 unasked."""
    return np.frombuffer(b64decode(embedding, validate=True), "<f4") if isinstance(embedding, str) else embedding


def parse_embedded(content: bytes, request: Request) -> Embedded | None:
    """The vectors in a 200 response, or None unless it holds one valid vector for each text."""
    try:
        body = load_body(content)
        items, count = body["data"], len(request.body["input"])
        indexes = [item.get("index") or 0 for item in items]  # Gemini leaves out an index of 0
        if not any(indexes):  # and some servers number nothing
            indexes = list(range(len(items)))
        by_index = dict(zip(indexes, items, strict=True))
        vectors = np.array([_numbers(by_index[index]["embedding"]) for index in range(count)], np.float64)
        if len(items) != count or vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            return None
        usage = body.get("usage") or {}
        counted = {"prompt_tokens": usage.get("prompt_tokens") or usage.get("total_tokens"), "completion_tokens": 0}
        return Embedded(vectors, with_usage(Reply("", "stop"), counted))
    except (*MALFORMED, OverflowError):
        return None


def _as_sent(text: str) -> str:
    return text.encode(errors="replace")[:LONGEST_TEXT_BYTES].decode(errors="ignore")


def _parse_line(record: Record) -> tuple[str, bytes, float | None]:
    digest, vector = record["digest"], b64decode(record["vector"], validate=True)
    if not isinstance(digest, str) or not vector or len(vector) % _STORED_TYPE.itemsize:
        raise ValueError
    return digest, vector, float(record["tokens"]) if "tokens" in record else None


class Embeddings:
    """The vectors of one model. A text counts up to its first 8,000 bytes, and a blank one has a vector of zeros."""

    def __init__(self, path: Path, model: str) -> None:
        self.path, self.model = path, model
        self._vectors: dict[str, bytes] = {}
        self._tokens: dict[str, float | None] = {}  # each text's share of what its request was billed for
        for digest, vector, tokens in read_records(path, _parse_line):
            self._vectors.setdefault(digest, vector)
            self._tokens.setdefault(digest, tokens)

    def _digest(self, sent: str) -> str:
        return sha256(f"{self.model}\n{sent}".encode()).hexdigest()[:32]

    def missing(self, texts: Iterable[str]) -> list[str]:
        """The distinct texts that have no vector yet, as they will be sent."""
        distinct = dict.fromkeys(map(_as_sent, texts))
        return [text for text in distinct if text.strip() and self._digest(text) not in self._vectors]

    def tokens_paid_for(self, texts: Iterable[str]) -> float:
        """For those of the texts that have a vector. Where the server counted none, they go by the text's length."""
        stored = ((text, self._digest(text)) for text in sorted(set(map(_as_sent, texts))))
        return sum(
            self._tokens[digest] or len(text.encode()) / _BYTES_PER_TOKEN
            for text, digest in stored
            if digest in self._vectors
        )

    def requests(self, texts: Iterable[str], batch_size: int = BATCH_SIZES[0]) -> list[Request]:
        """The batches that would give each of these texts a vector."""
        batches: list[list[str]] = []
        room = 0
        for text in self.missing(texts):
            size = len(text.encode())
            if size > room or len(batches[-1]) == batch_size:
                batches.append([])
                room = _BYTES_PER_REQUEST
            batches[-1].append(text)
            room -= size
        # No encoding_format: some gateways refuse base64, and numbers are every server's default.
        return [Request({"model": self.model, "input": batch}, role="embedding") for batch in batches]

    def add(self, texts: Sequence[str], vectors: NDArray[np.floating], tokens: int | None = None) -> None:
        """Store the vectors at once, scaled to length 1. The first one for a text wins."""
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        scaled = (vectors / np.where(lengths > 0, lengths, 1)).astype(_STORED_TYPE)
        digests, size = [self._digest(_as_sent(text)) for text in texts], sum(map(len, texts))
        shares = [tokens and round(tokens * len(text) / size, 4) for text in texts]
        self._store(dict(zip(digests, map(bytes, scaled), strict=True)), dict(zip(digests, shares, strict=True)))

    def merge(self, other: "Embeddings") -> None:
        """Add the vectors that only the other file has, whatever their model."""
        self._store(other._vectors, other._tokens)

    def _store(self, vectors: dict[str, bytes], tokens: Mapping[str, float | None]) -> None:
        new = [digest for digest in vectors if digest not in self._vectors]
        lines = [
            {"digest": digest, "vector": b64encode(vectors[digest]).decode()}
            | ({"tokens": tokens[digest]} if tokens[digest] else {})
            for digest in new
        ]
        if lines:
            append_records(self.path, *lines)
        self._vectors |= {digest: vectors[digest] for digest in new}
        self._tokens |= {digest: tokens[digest] for digest in new}

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length 1 for each text, so that a dot product is a cosine."""
        if missing := self.missing(texts):
            raise BenchError(f"{len(missing):,} texts have no embedding in {self.path}. Add --icl-record to get them.")
        sent = enumerate(map(_as_sent, texts))
        stored = {row: self._vectors[self._digest(text)] for row, text in sent if text.strip()}
        widths = sorted({len(vector) // _STORED_TYPE.itemsize for vector in stored.values()})
        if len(widths) > 1:
            raise BenchError(
                f"{self.path} holds vectors of {widths[0]} and of {widths[-1]} numbers, so two models have answered "
                f"as {self.model!r}. Delete the file and record again."
            )
        matrix = np.zeros((len(texts), widths[0] if widths else 0), np.float32)
        for row, vector in stored.items():
            matrix[row] = np.frombuffer(vector, _STORED_TYPE)
        return matrix
