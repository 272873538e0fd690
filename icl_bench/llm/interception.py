"""vcrpy, with our indexed files in place of its own list of interactions."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import httpx2
import vcr.cassette
from vcr.patch import PATCHER_NAMES
from vcr.record_mode import RecordMode

from icl_bench.core import Request
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.embeddings import Embeddings, parse_embedded
from icl_bench.llm.responses import parse_reply, reply_in_refusal, response_for

DRAW_HEADER = "X-ICL-Draw"


def _ours(request: Any) -> Request:
    return Request(json.loads(request.body), int(request.headers.get(DRAW_HEADER, 0)))


def _decoded(response: dict[str, Any]) -> httpx2.Response:
    """The response as the SDK decodes it, so that each one that the SDK accepts is stored."""
    headers = [(name, value) for name, values in response["headers"].items() for value in values]
    encodings = [header for header in headers if header[0].lower() == "content-encoding"]
    return httpx2.Response(response["status"]["code"], headers=encodings, content=response["body"]["string"])


class _StoredAsItArrives(vcr.cassette.Cassette):  # type: ignore[misc]
    def _load(self) -> None:
        """The file is already indexed."""

    def _save(self, force: bool = False) -> None:
        """Each response was stored as it arrived."""


class _ReplyCassette(_StoredAsItArrives):
    def __init__(self, cassette: Cassette, mask: Callable[[str], str], **options: Any) -> None:
        super().__init__(**options)
        self._cassette, self._mask = cassette, mask

    def can_play_response_for(self, request: Any) -> bool:
        return _ours(request).digest() in self._cassette.replies

    def play_response(self, request: Any) -> dict[str, Any]:
        asked = _ours(request)
        return {
            "status": {"code": 200, "message": "OK"},
            "headers": {"content-type": ["application/json"]},
            "body": {"string": response_for(self._cassette.replies[asked.digest()], asked)},
        }

    def append(self, request: Any, response: dict[str, Any]) -> None:
        asked, received = _ours(request), _decoded(response)
        if received.is_success:
            reply = parse_reply(received.content, asked)
        else:
            reply = reply_in_refusal(received.status_code, received.content)
        if reply:
            masked = reply._replace(text=self._mask(reply.text), finish=self._mask(reply.finish))
            self._cassette.add(asked.digest(), masked)


class _EmbeddingCassette(_StoredAsItArrives):
    def __init__(self, embeddings: Embeddings, **options: Any) -> None:
        super().__init__(**options)
        self._embeddings = embeddings

    def can_play_response_for(self, request: Any) -> bool:
        """A batch is made of texts that lack a vector, so there is never one to play."""
        return False

    def append(self, request: Any, response: dict[str, Any]) -> None:
        asked, received = _ours(request), _decoded(response)
        if received.is_success and (embedded := parse_embedded(received.content, asked)):
            self._embeddings.add(asked.body["input"], embedded.vectors)


def intercept(cassette: Cassette | Embeddings, mask: Callable[[str], str]) -> AbstractContextManager[Any]:
    """Within this context the SDK's calls are played from the cassette, or sent and added to it."""
    options = {
        "path": str(cassette.path),
        "record_mode": RecordMode.NEW_EPISODES,
        # The other libraries' stubs lift every patch for a moment, which would lose replies.
        "skip_patchers": [name for name in PATCHER_NAMES if name != "httpx2"],
    }
    context: AbstractContextManager[Any] = (
        _EmbeddingCassette.use(embeddings=cassette, **options)
        if isinstance(cassette, Embeddings)
        else _ReplyCassette.use(cassette=cassette, mask=mask, **options)
    )
    return context
