"""vcrpy, with our indexed cassette in place of its own list of interactions."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import vcr.cassette
from vcr.filters import decode_response
from vcr.patch import PATCHER_NAMES
from vcr.record_mode import RecordMode

from icl_bench.llm.cassette import Cassette
from icl_bench.llm.request import Request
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
        if response["status"]["code"] != 200:
            return
        asked = _ours(request)
        if reply := parse_reply(decode_response(response)["body"]["string"], asked):
            self._cassette.add(asked.digest(), reply._replace(text=self._mask(reply.text)))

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
