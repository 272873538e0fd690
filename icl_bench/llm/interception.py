"""vcrpy, with our indexed files in place of its own list of interactions."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import httpx2
import openai
import vcr.cassette
from vcr.patch import PATCHER_NAMES
from vcr.record_mode import RecordMode

from icl_bench.core import Reply, Request
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.embeddings import Embeddings, parse_embedded
from icl_bench.llm.responses import parse_reply, reply_in_refusal, response_for

DRAW_HEADER = "X-ICL-Draw"
SENT_AT = ContextVar[float]("SENT_AT")  # when the call of this task began
_NOWHERE = "http://127.0.0.1:9/v1"  # in replay vcrpy answers each request, so no connection is opened


def _ours(request: Any) -> Request:
    return Request(json.loads(request.body), int(request.headers.get(DRAW_HEADER, 0)))


def _decoded(response: dict[str, Any]) -> httpx2.Response:
    """The response as the SDK decodes it, so that each one that the SDK accepts is stored."""
    headers = [(name, value) for name, values in response["headers"].items() for value in values]
    encodings = [header for header in headers if header[0].lower() == "content-encoding"]
    return httpx2.Response(response["status"]["code"], headers=encodings, content=response["body"]["string"])


class _StoredAsItArrives(vcr.cassette.Cassette):  # type: ignore[misc]
    def __init__(self, store: Cassette | Embeddings, mask: Callable[[str], str], **options: Any) -> None:
        super().__init__(**options)
        self._store, self._mask = store, mask

    def _load(self) -> None:
        """The file is already indexed."""

    def _save(self, force: bool = False) -> None:
        """Each response was stored as it arrived."""


class _ReplyCassette(_StoredAsItArrives):
    _store: Cassette

    def can_play_response_for(self, request: Any) -> bool:
        """A recording sends only what it lacks, or must hear again."""
        return self.record_mode == RecordMode.NONE and self._store.key(_ours(request)) in self._store.replies

    def play_response(self, request: Any) -> dict[str, Any]:
        asked = _ours(request)
        return {
            "status": {"code": 200, "message": "OK"},
            "headers": {"content-type": ["application/json"]},
            "body": {"string": response_for(self._store.replies[self._store.key(asked)], asked)},
        }

    def append(self, request: Any, response: dict[str, Any]) -> None:
        asked, received = _ours(request), _decoded(response)
        if received.is_success:
            reply = parse_reply(received.content, asked)
        else:
            reply = reply_in_refusal(received.status_code, received.content)
        if reply:
            text, finish, served = map(self._mask, (reply.text, reply.finish, reply.served))
            masked = reply._replace(text=text, finish=finish, served=served, model=asked.body["model"])
            seconds = round(time.monotonic() - SENT_AT.get(), 3) if self._store.is_timed else None
            self._store.add(asked.digest(), masked._replace(seconds=seconds))


class _EmbeddingCassette(_StoredAsItArrives):
    _store: Embeddings

    def can_play_response_for(self, request: Any) -> bool:
        """A batch is made of texts that lack a vector, so there is never one to play."""
        return False

    def append(self, request: Any, response: dict[str, Any]) -> None:
        asked, received = _ours(request), _decoded(response)
        if received.is_success and (embedded := parse_embedded(received.content, asked)):
            self._store.add(asked.body["input"], embedded.vectors, embedded.reply.prompt_tokens)


def intercept(
    cassette: Cassette | Embeddings, mask: Callable[[str], str], mode: RecordMode = RecordMode.ALL
) -> AbstractContextManager[Any]:
    """Within this context the SDK's calls are sent and added to the cassette or, in the mode NONE, played from it."""
    kind = _EmbeddingCassette if isinstance(cassette, Embeddings) else _ReplyCassette
    # The other libraries' stubs lift every patch for a moment, which would lose replies.
    skipped = [name for name in PATCHER_NAMES if name != "httpx2"]
    context: AbstractContextManager[Any] = kind.use(
        store=cassette, mask=mask, path=str(cassette.path), record_mode=mode, skip_patchers=skipped
    )
    return context


class Playback:
    """Replay through the openai client and vcrpy, as a recording's calls go."""

    def __init__(self) -> None:
        self._client = openai.OpenAI(api_key="unused", base_url=_NOWHERE, max_retries=0)

    def replies(self, cassette: Cassette, requests: Sequence[Request]) -> list[Reply | None]:
        """None for a request that is not recorded."""
        with intercept(cassette, str, RecordMode.NONE):
            return [self._ask(request) if cassette.key(request) in cassette.replies else None for request in requests]

    def _ask(self, request: Request) -> Reply | None:
        headers = {DRAW_HEADER: str(request.draw)}
        response = self._client.post(
            request.path, cast_to=httpx2.Response, body=request.body, options={"headers": headers}
        )
        return parse_reply(response.content, request)
