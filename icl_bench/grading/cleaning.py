"""Keep the part of a reply that answers the question asked."""

import re

# Ends a truncated reply, so that a pattern can tell a finished answer from one that was cut short.
CUT = "\0"
# The reasons for a reply's end that leave it unfinished.
CUT_OFF = frozenset({"length", "repetition", "content_filter"})

_THINKING_TAG = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]", re.I)
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|endoftext|end_of_text)\|>|<end_of_turn>|</s>")
_QUESTION_LABEL = r"Q(?:uestion|UESTION)?(?: ?\d{1,3})?\*{0,2}:"
_ANSWER_LABEL = r"[*#]{0,4} ?(?:A|Answer|ANSWER|answer|Assistant)\*{0,2}:(?:\*\*(?!\w))?"
_PREAMBLE = r"(?:Sure|Okay|Certainly|Here|Let's|Let us)\b[^\d\n]{0,80}(?::|step\.)\s++"
_ECHO = re.compile(rf"(?:{_PREAMBLE}|{_ANSWER_LABEL})?[*# ]{{0,6}}{_QUESTION_LABEL}")
_ECHO_END = re.compile(rf"(?:\n|[?.] ){_ANSWER_LABEL}")
_ECHOED_LINE = re.compile(r"\s*+(?:[^\n]*\?|[^\n]*)")
_QUESTION = re.compile(_QUESTION_LABEL)
_SENTENCE_START = re.compile(r"(?:\n|[.!?)*] )[ \t*#>]*\Z")
_SPEAKER = re.compile(rf"(?:{_ANSWER_LABEL}\s*+)++")


def own_answer(text: str, truncated: bool) -> str:
    """The reply without thinking, an echoed or invented question, and the speaker's label."""
    reply = text.replace(CUT, " ").replace("\r", "")
    if truncated:
        reply += CUT
    if "<" in reply or "[" in reply:
        reply = _END_OF_TURN.split(without_thinking(reply), maxsplit=1)[0]
    if "Q" in reply:
        # A question after a blank first line follows an empty answer: it is invented, not echoed.
        is_blank = text.startswith("\n\n")
        reply = _before_next_question(reply) if is_blank else _without_questions(reply.lstrip())
    reply = reply.strip()
    speaker = _SPEAKER.match(reply)
    return reply[speaker.end() :] if speaker else reply


def without_thinking(reply: str) -> str:
    first, *rest = _THINKING_TAG.split(reply)
    kept, thinking = [first], False
    for slash, following in zip(rest[::2], rest[1::2], strict=True):
        if slash and not thinking:  # the chat template opened the block
            kept.clear()
        thinking = not slash
        if not thinking:
            kept.append(following)
    if thinking and reply.endswith(CUT):
        kept.append(CUT)
    return "\n".join(kept)


def _without_questions(reply: str) -> str:
    echo = _ECHO.match(reply)
    if not echo:
        return _before_next_question(reply)
    reply = _before_next_question(reply[echo.end() :])
    end = _ECHO_END.search(reply) or _ECHOED_LINE.match(reply)
    return reply[end.end() :] if end else ""


def _before_next_question(reply: str) -> str:
    for label in _QUESTION.finditer(reply):
        if _SENTENCE_START.search(reply, max(label.start() - 12, 0), label.start()):
            return reply[: label.start()].rstrip("#> \t")
    return reply
