"""Where the requests of each role go, and which key goes with them."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import httpx2

from icl_bench.core import BenchError, Role
from icl_bench.llm import OPENAI_URL, SETTINGS, SHORTEST_SECRET, RoleSettings

_SECRET_NAME = re.compile("key|token|secret|sig|code|auth", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    url: httpx2.URL = field(repr=False)
    key: str = field(repr=False)
    names: RoleSettings  # those that set this URL and this key

    def __str__(self) -> str:
        return str(self.url.copy_with(username=None, password=None, query=None))

    @property
    def origin(self) -> tuple[str, str, int | None]:
        return self.url.scheme, self.url.host, self.url.port

    def secrets(self) -> list[str]:
        named = [*self.url.params.items(), *custom_headers().items()]
        secrets = [self.key, self.url.password, *(value for name, value in named if _SECRET_NAME.search(name))]
        return [secret.removeprefix("Bearer ") for secret in secrets if len(secret) >= SHORTEST_SECRET]


def custom_headers() -> dict[str, str]:
    """The headers that the SDK adds to every request. They can hold a key."""
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _address(names: RoleSettings, url: str) -> Address:
    if not re.fullmatch(r"[ -~]*", names.key):
        raise BenchError(f"{names.key_variable} holds characters that no key has. Copy it again.")
    with suppress(httpx2.InvalidURL):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return Address(parsed, names.key, names)
    raise BenchError(f"{names.url_flag} must be a URL such as http://127.0.0.1:8000/v1.")


def find_addresses(urls: Mapping[Role, str | None]) -> dict[Role, Address]:
    """A role's own key goes only with its own requests, and the model's key only to the model's origin."""
    base_url = urls.get("model") or os.environ.get("OPENAI_BASE_URL")
    model = _address(SETTINGS["model"], base_url or OPENAI_URL)
    if not base_url and not model.key:
        raise BenchError("Recording needs an endpoint: give --icl-base-url URL, or set OPENAI_API_KEY for OpenAI.")
    addresses = {}
    for role, names in SETTINGS.items():
        if url := urls.get(role):
            own = _address(names, url)
        else:  # it goes to the model's URL
            own = _address(names._replace(url_flag=model.names.url_flag), str(model.url))
        if own.origin == model.origin and not own.key:
            own = replace(own, key=model.key, names=own.names._replace(key_variable=model.names.key_variable))
        addresses[role] = own
    return addresses
