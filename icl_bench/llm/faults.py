"""What an endpoint's failure means: try again, give up on this prompt, or stop the run."""

import re

from icl_bench.core.errors import BenchError
from icl_bench.core.request import Request


class TransientError(BenchError):
    """It may pass."""

    def __init__(self, message: str, *, retry_after: float = 0, rate_limit: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.rate_limit = retry_after, rate_limit


class PromptError(BenchError):
    """This prompt gets no reply, though others may."""


class ContextOverflowError(PromptError):
    """The prompt is longer than the model's context."""


class StopError(BenchError):
    """No further call will succeed, or may be made."""


_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum model length|max_model_len|(prompt|input) is too long"
    r"|input token count",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance|credit|funds)|credit balance", re.IGNORECASE)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|moderation|invalid_prompt", re.IGNORECASE)
_BAD_KEY = re.compile(r"(invalid|incorrect)[ _]api[ _]key|api key not valid", re.IGNORECASE)

_KEY_FIX = "Set OPENAI_API_KEY to a key that is valid for this endpoint."
_MODEL_FIX = (
    "Check --icl-model, and that --icl-base-url is the API's root (it usually ends in /v1). "
    "--icl-layout completion needs a server that has /v1/completions."
)
_FIELD_FIXES = {
    "max_tokens": "Add --icl-token-field max_completion_tokens, or lower --icl-max-tokens.",
    "max_completion_tokens": "Use --icl-token-field max_tokens, or lower --icl-max-tokens.",
    "temperature": "Add --icl-temperature none.",
    "stop": """Add --icl-extra '{"stop": null}'.""",
}


def _fix_for_rejection(said: str, request: Request) -> str:
    words = set(re.findall(r"\w+", said.lower()))
    for field in request.body:
        if field in words and field not in ("model", "messages", "prompt"):
            return _FIELD_FIXES.get(field, f"Change or remove {field!r} in --icl-extra.")
    if "system" in words:
        return "Leave out --icl-system."
    return _MODEL_FIX if "model" in words else "Check --icl-extra, --icl-layout and --icl-max-tokens."


def quoted(status: int, said: str) -> str:
    """The server's words, short and safe for a terminal."""
    words = "".join(filter(str.isprintable, " ".join(said.split())[:300]))
    return f"(HTTP {status}: {words})"


def fault_for(status: int, said: str, request: Request, retry_after: float = 0) -> BenchError:
    """The meaning of an HTTP status and the server's words, which must already be free of the key."""
    quote = quoted(status, said)
    if status == 402 or _NO_CREDIT.search(said):
        return StopError(f"The account's quota is exhausted {quote}. Add credit, then run the same command.")
    if status == 413 or (status != 429 and _OVERFLOW.search(said)):
        return ContextOverflowError(quote)
    if status in (400, 403) and _FILTERED.search(said):
        return PromptError(f"the content filter refused the prompt {quote}; relax the deployment's filter")
    if status in (401, 403) or _BAD_KEY.search(said):
        return StopError(f"The endpoint refused the key {quote}. {_KEY_FIX}")
    if status in (404, 405, 501) or 300 <= status < 400 or "model_not_found" in said:
        return StopError(f"The endpoint does not know this model or path {quote}. {_MODEL_FIX}")
    if status in (200, 408, 409, 429) or status >= 500:
        return TransientError(f"the endpoint failed {quote}", retry_after=retry_after, rate_limit=status == 429)
    return StopError(f"The endpoint rejected the request {quote}. {_fix_for_rejection(said, request)}")
