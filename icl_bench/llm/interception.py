"""vcrpy, with our indexed cassette in place of its own list of interactions."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import httpx2
import vcr.cassette
from vcr.patch import PATCHER_NAMES
from vcr.record_mode import RecordMode

from icl_bench.core.request import Request
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.responses import parse_reply, response_for

DRAW_HEADER = "X-ICL-Draw"


def _ours(request: Any) -> Request:
    return Request(json.loads(request.body), int(request.headers.get(DRAW_HEADER, 0)))


class _IndexedCassette(vcr.cassette.Cassette):  # type: ignore[misc]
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
        # Decoded as the SDK decodes it, so that each reply that the SDK accepts is stored.
        headers = [(name, value) for name, values in response["headers"].items() for value in values]
        encodings = [header for header in headers if header[0].lower() == "content-encoding"]
        received = httpx2.Response(response["status"]["code"], headers=encodings, content=response["body"]["string"])
        asked = _ours(request)
        if received.is_success and (reply := parse_reply(received.content, asked)):
            masked = reply._replace(text=self._mask(reply.text), finish=self._mask(reply.finish))
            self._cassette.add(asked.digest(), masked)

    def _load(self) -> None:
        """The cassette is already indexed."""

    def _save(self, force: bool = False) -> None:
        """Each reply was stored as it arrived."""


def intercept(cassette: Cassette, mask: Callable[[str], str]) -> AbstractContextManager[Any]:
    """Within this context the SDK's calls are played from the cassette, or sent and added to it."""
    context: AbstractContextManager[Any] = _IndexedCassette.use(
        cassette=cassette,
        mask=mask,
        path=str(cassette.path),
        record_mode=RecordMode.NEW_EPISODES,
        # The other libraries' stubs lift every patch for a moment, which would lose replies.
        skip_patchers=[name for name in PATCHER_NAMES if name != "httpx2"],
    )
    return context
