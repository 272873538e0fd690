"""What an endpoint's failure means: try again, give up on this prompt, or stop the run."""

import re
from typing import TYPE_CHECKING

from icl_bench.core import BenchError, Request
from icl_bench.llm import SETTINGS

if TYPE_CHECKING:  # it imports the HTTP library, which replay does without
    from icl_bench.llm.addresses import Address


class TransientError(BenchError):
    """It may pass."""

    def __init__(self, message: str, *, retry_after: float = 0, rate_limit: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.rate_limit = retry_after, rate_limit


class UnreachableError(TransientError):
    """No connection was made, so nothing was billed."""


class NoReplyError(TransientError):
    """The request went out, and may be billed, but no valid reply came back."""


class PromptError(BenchError):
    """This prompt gets no reply, though others may."""


class ContextOverflowError(PromptError):
    """The prompt is longer than the model's context."""


class FilteredPromptError(PromptError):
    """A content filter refuses the prompt."""


class DoubtfulError(PromptError):
    """It is this prompt's fault only if it comes again, alone, while the server answers others."""


class BlankReplyError(DoubtfulError):
    """The reply says nothing."""


class RejectedError(DoubtfulError):
    """The server calls the request invalid, in words that we do not know."""


class FullContextError(DoubtfulError, ContextOverflowError):
    """The context is full, which the requests that share it may have brought about."""


class OutOfTriesError(DoubtfulError):
    """Each try met a fault that usually passes."""


class StopError(BenchError):
    """No further call will succeed, or may be made."""


class CapReachedError(StopError):
    """The next call could break --icl-max-calls or --icl-budget. Nothing is wrong, and every reply is kept."""


class AboveAgreedError(StopError):
    """The bill would be well above what the user has agreed to."""


LONGEST_PAUSE = 15 * 60  # seconds

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum model length|max_model_len|(prompt|input) is too long"
    r"|input token count|maximum prompt length|model token limit",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance|credit|funds)|credit balance", re.IGNORECASE)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|moderation|invalid_prompt", re.IGNORECASE)
_BAD_KEY = re.compile(r"(invalid|incorrect)[ _]api[ _]key|api key not valid", re.IGNORECASE)
_PASSING_CREDIT_LIMIT = re.compile(r"in[ _-]flight", re.IGNORECASE)
_LIMIT_PER_MINUTE = re.compile(r"tokens per min|\bTPM\b|rate[ _]limit", re.IGNORECASE)
_REQUEST_TOO_LARGE = re.compile(r"request too large", re.IGNORECASE)
_DAILY_QUOTA = re.compile(r"per[ _-]?day|\bdaily\b|\b[RT]PD\b", re.IGNORECASE)
_TEXT_TOO_LONG = re.compile(r"too (large|long)|batch size|(less|fewer) than \d+ tokens", re.IGNORECASE)

_FIELD_FIXES = {
    "max_tokens": "Add --icl-token-field max_completion_tokens, or lower --icl-max-tokens.",
    "max_completion_tokens": "Use --icl-token-field max_tokens, or lower --icl-max-tokens.",
    "temperature": "Add --icl-temperature none.",
    "stop": """Add --icl-extra '{"stop": null}'.""",
}


_FIX_FOR_THINKING_JUDGE = (
    """For a judge that thinks first, add --icl-judge-extra '{"max_completion_tokens": 8000, "temperature": null}'."""
)


def _fix_for_unknown_model(request: Request, address: "Address") -> str:
    names = SETTINGS[request.role]
    fix = f"Check {names.model_flag}, and that {address.names.url_flag} is the API's root (it usually ends in /v1)."
    if request.role == "embedding":
        fix += " llama.cpp needs a server of its own, started with --embeddings."
    if address.names.url_flag != names.url_flag:
        fix += f" If another server has this model, give {names.url_flag}."
    if request.path == "/completions":
        fix += " --icl-layout completion needs a server that has /v1/completions."
    return fix


def _fields_named(said: str, request: Request) -> list[str]:
    words = set(re.findall(r"\w+", said.lower()))
    return [field for field in request.body if field in words and field not in ("model", "messages", "prompt", "input")]


def _fix_for_rejection(said: str, request: Request, address: "Address") -> str:
    words, fields = set(re.findall(r"\w+", said.lower())), _fields_named(said, request)
    if fields and request.role == "judge":
        is_ours = fields[0] in ("max_tokens", "temperature")
        return _FIX_FOR_THINKING_JUDGE if is_ours else f"Change or remove {fields[0]!r} in --icl-judge-extra."
    if request.role in ("judge", "embedding"):  # the flags below shape the model's requests alone
        return _fix_for_unknown_model(request, address)
    if fields:
        return _FIELD_FIXES.get(
            fields[0], f"""Change it in --icl-extra, or remove it with '{{"{fields[0]}": null}}'."""
        )
    if "system" in words:
        return "Leave out --icl-system."
    if "model" in words:
        return _fix_for_unknown_model(request, address)
    return "Check --icl-extra, --icl-layout and --icl-max-tokens."


def quoted(status: int, said: str) -> str:
    """The server's words, short and safe for a terminal."""
    words = "".join(filter(str.isprintable, " ".join(said.split())[:300]))
    return f"(HTTP {status}: {words})"


def _account_limit(status: int, said: str, retry_after: float) -> BenchError | None:
    """The fault, if the account has run into a limit on its rate or its credit."""
    quote = quoted(status, said)
    passing = TransientError(f"the endpoint failed {quote}", retry_after=retry_after, rate_limit=True)
    if retry_after > LONGEST_PAUSE:
        wait = f"{retry_after / 3600:.1f} hours" if retry_after > 7200 else f"{retry_after / 60:.0f} minutes"
        return StopError(f"The endpoint asks for a pause of {wait} {quote}. Run the same command after that.")
    if status == 402 and (retry_after > 0 or _PASSING_CREDIT_LIMIT.search(said)):
        return passing
    if status == 402 or _NO_CREDIT.search(said):
        return StopError(f"The account's quota is exhausted {quote}. Add credit, then run the same command.")
    if status == 429 and _DAILY_QUOTA.search(said):
        return StopError(f"The account's quota for today is exhausted {quote}. Run the same command tomorrow.")
    per_minute = status in (413, 429) and _LIMIT_PER_MINUTE.search(said)
    if per_minute and _REQUEST_TOO_LARGE.search(said):
        return StopError(
            f"One request is larger than the account's limit on tokens a minute {quote}. Have the limit raised, "
            "lower --icl-max-tokens, which counts towards it, or use fewer demos."
        )
    return passing if per_minute or status == 429 else None


def fault_for(status: int, said: str, request: Request, address: "Address", retry_after: float = 0) -> BenchError:
    """The meaning of an HTTP status and the server's words, which must already be free of the key."""
    quote = quoted(status, said)
    if limit := _account_limit(status, said, retry_after):
        return limit
    overflows = status == 413 or _OVERFLOW.search(said)
    if request.role == "embedding" and (overflows or _TEXT_TOO_LONG.search(said)):
        return RejectedError(
            f"A text or a batch is too long for the embedding model {quote}. Raise the server's limit "
            "(llama.cpp: --ubatch-size), or choose an --icl-embedding-model that takes longer texts."
        )
    if overflows:
        return FullContextError(quote) if status >= 500 else ContextOverflowError(quote)
    if status in (400, 403) and _FILTERED.search(said):
        return FilteredPromptError(f"the content filter refused the prompt {quote}; relax the deployment's filter")
    if status in (401, 403) or _BAD_KEY.search(said):
        fix = f"Set {address.names.key_variable} to a key that is valid for {address}."
        return StopError(f"The endpoint refused the key {quote}. {fix}")
    if status in (404, 405, 501) or 300 <= status < 400 or "model_not_found" in said:
        fix = _fix_for_unknown_model(request, address)
        return StopError(f"The endpoint does not know this model or path {quote}. {fix}")
    if status in (200, 408, 409) or status >= 500:
        return TransientError(f"the endpoint failed {quote}", retry_after=retry_after)
    return RejectedError(f"The endpoint rejected the request {quote}. {_fix_for_rejection(said, request, address)}")
