"""Where the requests of each role go, and which key goes with them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2

from icl_bench.core import BenchError, Role
from icl_bench.llm.roles import OPENAI_URL, SETTINGS

_SHORTEST_SECRET = 8  # shorter keys are placeholders such as "EMPTY", and ordinary words in a reply
_SECRET_NAME = re.compile("key|token|secret|sig|code|auth", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    url: httpx2.URL = field(repr=False)
    key: str = field(repr=False)
    url_flag: str  # the flag that sets the URL
    key_variable: str  # the environment variable that sets the key

    def __str__(self) -> str:
        return str(self.url.copy_with(username=None, password=None, query=None))

    @property
    def origin(self) -> tuple[str, str, int | None]:
        return self.url.scheme, self.url.host, self.url.port

    def secrets(self) -> list[str]:
        named = [*self.url.params.items(), *custom_headers().items()]
        secrets = [self.key, self.url.password, *(value for name, value in named if _SECRET_NAME.search(name))]
        return [secret.removeprefix("Bearer ") for secret in secrets if len(secret) >= _SHORTEST_SECRET]


def custom_headers() -> dict[str, str]:
    """The headers that the SDK adds to every request. They can hold a key."""
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _address(role: Role, url: str) -> Address:
    flag, variable = SETTINGS[role].url_flag, SETTINGS[role].key_variable
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[ -~]*", key):
        raise BenchError(f"{variable} holds characters that no key has. Copy it again.")
    with suppress(httpx2.InvalidURL):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return Address(parsed, key, flag, variable)
    raise BenchError(f"{flag} must be a URL such as http://127.0.0.1:8000/v1.")


def find_addresses(base_url: str | None, judge_url: str | None, embedding_url: str | None) -> dict[Role, Address]:
    """A role's own key goes only to its own URL, and the model's key only to the model's origin."""
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    model = _address("model", base_url or OPENAI_URL)
    if not base_url and not model.key:
        raise BenchError("Recording needs an endpoint: give --icl-base-url URL, or set OPENAI_API_KEY for OpenAI.")

    def beside_the_model(role: Role, url: str | None) -> Address:
        if not url:
            return model
        own = _address(role, url)
        if own.origin == model.origin and not own.key:
            return Address(own.url, model.key, own.url_flag, own.key_variable)
        return own

    return {
        "model": model,
        "judge": beside_the_model("judge", judge_url),
        "embedding": beside_the_model("embedding", embedding_url),
    }
