"""One attempt at one call, through the openai SDK."""

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2
import openai

from icl_bench.core import BenchError, Reply, Request
from icl_bench.llm.addresses import Address, Addresses, custom_headers
from icl_bench.llm.embeddings import parse_embedded
from icl_bench.llm.faults import NoReplyError, StopError, TransientError, UnreachableError, fault_for, quoted
from icl_bench.llm.interception import DRAW_HEADER, SENT_AT
from icl_bench.llm.responses import error_in, parse_reply, reply_in_refusal

_WAIT_IN_BODY = re.compile(r"(?:retry_?delay\W+|(?:retry|try again) in )(?:(\d+)h)?(?:(\d+)m)?(\d+(?:\.\d+)?)s", re.I)


def _retry_after(response: httpx2.Response) -> float:
    """The seconds that the server asks us to wait."""
    headers = response.headers
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(header, "")):
            return float(headers[header]) * unit
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return mktime_tz(date) - time.time()
    if response.status_code == 429 and (wait := _WAIT_IN_BODY.search(response.text)):
        return 3600 * float(wait[1] or 0) + 60 * float(wait[2] or 0) + float(wait[3])
    return 0


class Endpoint:
    """Sends each request to the server of its role."""

    def __init__(self, addresses: Addresses, timeout: float, concurrency: int) -> None:
        self.addresses = addresses
        self._secrets = sorted(addresses.secrets(), key=len, reverse=True)  # one may be the start of another
        self._timeout = httpx2.Timeout(timeout, connect=min(timeout, 10))
        self._limits = httpx2.Limits(max_connections=concurrency, max_keepalive_connections=concurrency)
        self._clients: dict[Address, openai.AsyncOpenAI] = {}

    def _client(self, address: Address) -> openai.AsyncOpenAI:
        if address not in self._clients:
            self._clients[address] = openai.AsyncOpenAI(
                api_key=address.key or "unused",
                base_url=address.url.copy_with(query=None),
                default_query=dict(address.url.params),
                timeout=self._timeout,
                max_retries=0,  # the SDK's own retries miss malformed replies and long waits
                http_client=openai.DefaultAsyncHttpxClient(limits=self._limits, follow_redirects=False),
            )
        return self._clients[address]

    def _headers(self, request: Request) -> dict[str, str | openai.Omit]:
        headers: dict[str, str | openai.Omit] = {}
        address = self.addresses.of(request)
        if address.origin != self.addresses.default.origin:
            # What the SDK takes from the environment is meant for the default server.
            from_environment = ["OpenAI-Organization", "OpenAI-Project", *custom_headers()]
            headers = {name: openai.Omit() for name in from_environment if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {address.key or 'unused'}"
        return {**headers, DRAW_HEADER: str(request.draw), "Accept-Encoding": "gzip"}

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***").replace(secret.replace("/", r"\/"), "***")
        return text

    async def ask(self, request: Request) -> Reply:
        """For embeddings the reply holds the usage alone: the vectors are stored as they pass through vcrpy."""
        address = self.addresses.of(request)
        SENT_AT.set(time.monotonic())
        try:
            response = await self._client(address).post(
                request.path, cast_to=httpx2.Response, body=request.body, options={"headers": self._headers(request)}
            )
        except openai.APIStatusError as error:
            status, refusal = error.status_code, error.response
            if reply := reply_in_refusal(status, refusal.content):
                return reply
            raise fault_for(status, self.mask(refusal.text), request, address, _retry_after(refusal)) from None
        except openai.APIConnectionError as error:
            raise self._connection_fault(error.__cause__, address) from None
        except (BenchError, httpx2.HTTPError, OSError, EOFError) as error:
            raise self._connection_fault(error, address) from None
        if request.role == "embedding":
            if embedded := parse_embedded(response.content, request):
                return embedded.reply
        elif reply := parse_reply(response.content, request):
            return reply
        raise self._fault_in_success(response, request)

    def _fault_in_success(self, response: httpx2.Response, request: Request) -> BenchError:
        """Only an error object is read for its meaning: a cut reply may well speak of credit or of keys."""
        wait = _retry_after(response)
        if not (error := error_in(response.content)):
            return NoReplyError(f"the endpoint sent no reply {quoted(200, self.mask(response.text))}", retry_after=wait)
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 200
        fault = fault_for(status, self.mask(json.dumps(error)), request, self.addresses.of(request), wait)
        if isinstance(fault, TransientError) and not fault.rate_limit:
            return NoReplyError(str(fault), retry_after=wait)
        return fault

    def _connection_fault(self, cause: BaseException | None, address: Address) -> BenchError:
        if isinstance(cause, BenchError):  # raised while storing the reply
            return StopError(str(cause))
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            return UnreachableError(f"cannot connect to {address} ({self.mask(str(cause)) or 'timed out'})")
        if isinstance(cause, httpx2.TimeoutException):
            return NoReplyError("the reply timed out (raise --icl-timeout, or lower --icl-concurrency)")
        return NoReplyError(f"the connection dropped ({type(cause).__name__})")

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()
