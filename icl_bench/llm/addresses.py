"""Where the requests of each role go, and which key goes with them."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import httpx2

from icl_bench.core import BenchError, Model, Request, Role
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


@dataclass(frozen=True)
class Addresses:
    """A key goes only to the endpoint that it was given for."""

    default: Address  # the usual key, and what the SDK reads from the environment, are for this one
    by_model: Mapping[str, Address]
    by_role: Mapping[Role, Address]

    def of(self, request: Request) -> Address:
        own = self.by_model.get(request.model) if request.role in ("model", "teacher") else None
        return own or self.by_role[request.role]

    def secrets(self) -> set[str]:
        return {
            one for each in (self.default, *self.by_model.values(), *self.by_role.values()) for one in each.secrets()
        }


def find_addresses(urls: Mapping[Role, str | None], models: Sequence[Model] = ()) -> Addresses:
    """The first model is today's. A judge and the embeddings share its endpoint unless they have their own."""
    base_url = urls.get("model") or os.environ.get("OPENAI_BASE_URL")
    default = _address(SETTINGS["model"], base_url or OPENAI_URL)
    by_model = {model.name: _of_model(model, default) for model in models}
    if not base_url and any(one.origin == default.origin and not one.key for one in by_model.values() or [default]):
        raise BenchError("Recording needs an endpoint: give --icl-base-url URL, or set OPENAI_API_KEY for OpenAI.")
    todays = next(iter(by_model.values()), default)
    by_role: dict[Role, Address] = {"model": todays}
    for role in ("judge", "embedding"):
        names = SETTINGS[role] if urls.get(role) else SETTINGS[role]._replace(url_flag=todays.names.url_flag)
        by_role[role] = _with_key_of(_address(names, urls.get(role) or str(todays.url)), todays, default)
    return Addresses(default, by_model, by_role)


def _of_model(model: Model, default: Address) -> Address:
    if not (model.url or model.key_variable):
        return default
    table = f"[tool.icl-bench.models.{model.name}]"
    url_flag = f"base-url in {table}" if model.url else default.names.url_flag
    names = RoleSettings("--icl-model", url_flag, model.key_variable or f"the key-variable of {table}")
    if model.key_variable and not names.key:
        raise BenchError(f"{model.name} takes its key from {model.key_variable}, which is not set. Set it.")
    return _with_key_of(_address(names, model.url or str(default.url)), default)


def _with_key_of(own: Address, *others: Address) -> Address:
    """One that has no key takes that of another at the same scheme, host and port."""
    for other in others:
        if own.origin == other.origin and not own.key:
            return replace(own, key=other.key, names=own.names._replace(key_variable=other.names.key_variable))
    return own
