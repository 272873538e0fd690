"""Replay through the openai client and vcrpy, as a recording's calls go."""

from collections.abc import Sequence

import httpx2
import openai

from icl_bench.core import Reply, Request
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.interception import DRAW_HEADER, intercept
from icl_bench.llm.responses import parse_reply

_NOWHERE = "http://127.0.0.1:9/v1"  # vcrpy answers each request, so no connection is opened


class Playback:
    def __init__(self) -> None:
        self._client = openai.OpenAI(api_key="unused", base_url=_NOWHERE, max_retries=0)

    def replies(self, cassette: Cassette, requests: Sequence[Request]) -> list[Reply | None]:
        """None for a request that is not recorded."""
        with intercept(cassette, mask=str):
            return [self._ask(request) if request.digest() in cassette.replies else None for request in requests]

    def _ask(self, request: Request) -> Reply | None:
        headers = {DRAW_HEADER: str(request.draw)}
        response = self._client.post(
            request.path, cast_to=httpx2.Response, body=request.body, options={"headers": headers}
        )
        return parse_reply(response.content, request)
