"""One attempt at one call, through the openai SDK."""

import json
import os
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2
import openai

from icl_bench.core.errors import BenchError
from icl_bench.core.request import Reply, Request
from icl_bench.llm.faults import StopError, TransientError, fault_for, quoted
from icl_bench.llm.interception import DRAW_HEADER
from icl_bench.llm.responses import error_in, parse_reply

_SHORTEST_SECRET = 8  # shorter keys are placeholders such as "EMPTY", and ordinary words in a reply
_SECRET_PARAMETER = re.compile("key|token|secret|sig|code", re.IGNORECASE)


class UnreachableError(TransientError):
    """No connection was made, so nothing was billed."""


class NoReplyError(TransientError):
    """The request went out, and may be billed, but no valid reply came back."""


def _retry_after(headers: httpx2.Headers) -> float:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(header, "")):
            return float(headers[header]) * unit
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return mktime_tz(date) - time.time()
    return 0


def _parse_base_url(base_url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(base_url)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    raise BenchError("--icl-base-url must be a URL such as http://127.0.0.1:8000/v1.")


class Endpoint:
    def __init__(self, base_url: str | None, timeout: float, concurrency: int) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        base_url = base_url or os.environ.get("OPENAI_BASE_URL")
        if not base_url and not key:
            raise BenchError("Recording needs an endpoint: give --icl-base-url URL, or set OPENAI_API_KEY for OpenAI.")
        if not re.fullmatch(r"[ -~]*", key):
            raise BenchError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
        url = _parse_base_url(base_url or "https://api.openai.com/v1")
        self.address = str(url.copy_with(username=None, password=None, query=None))
        in_query = [value for name, value in url.params.items() if _SECRET_PARAMETER.search(name)]
        self._secrets = [text for text in (key, url.password, *in_query) if len(text) >= _SHORTEST_SECRET]
        limits = httpx2.Limits(max_connections=concurrency, max_keepalive_connections=concurrency)
        self._client = openai.AsyncOpenAI(
            api_key=key or "unused",
            base_url=url.copy_with(query=None),
            default_query=dict(url.params),
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,  # the SDK's own retries miss malformed replies and long waits
            http_client=openai.DefaultAsyncHttpxClient(limits=limits, follow_redirects=False),
        )

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***").replace(secret.replace("/", r"\/"), "***")
        return text

    async def ask(self, request: Request) -> Reply:
        headers = {DRAW_HEADER: str(request.draw), "Accept-Encoding": "gzip"}
        try:
            response = await self._client.post(
                request.path, cast_to=httpx2.Response, body=request.body, options={"headers": headers}
            )
        except openai.APIStatusError as error:
            refusal = error.response
            wait = _retry_after(refusal.headers)
            raise fault_for(refusal.status_code, self.mask(refusal.text), request, wait) from None
        except openai.APIConnectionError as error:
            raise self._connection_fault(error.__cause__) from None
        except (BenchError, httpx2.HTTPError, OSError, EOFError) as error:
            raise self._connection_fault(error) from None
        if reply := parse_reply(response.content, request):
            return reply
        raise self._fault_in_success(response, request)

    def _fault_in_success(self, response: httpx2.Response, request: Request) -> BenchError:
        """Only an error object is read for its meaning: a cut reply may well speak of credit or of keys."""
        wait = _retry_after(response.headers)
        if not (error := error_in(response.content)):
            return NoReplyError(f"the endpoint sent no reply {quoted(200, self.mask(response.text))}", retry_after=wait)
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 200
        fault = fault_for(status, self.mask(json.dumps(error)), request, wait)
        if isinstance(fault, TransientError) and not fault.rate_limit:
            return NoReplyError(str(fault), retry_after=wait)
        return fault

    def _connection_fault(self, cause: BaseException | None) -> BenchError:
        if isinstance(cause, BenchError):  # raised while storing the reply
            return StopError(str(cause))
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            return UnreachableError(f"cannot connect to {self.address} ({self.mask(str(cause)) or 'timed out'})")
        if isinstance(cause, httpx2.TimeoutException):
            return NoReplyError("the reply timed out (raise --icl-timeout, or lower --icl-concurrency)")
        return NoReplyError(f"the connection dropped ({type(cause).__name__})")

    async def close(self) -> None:
        await self._client.close()
