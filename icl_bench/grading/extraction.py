"""The answer that a reply gives. Nothing here sees the gold answer."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from icl_bench.grading.choices import Choices
from icl_bench.grading.labels import Labels
from icl_bench.grading.numbers import Numbers
from icl_bench.grading.reading import Reader, read
from icl_bench.grading.texts import Texts
from icl_bench.grading.yesno import YesNo

_READERS: dict[str, Reader] = {
    "number": Numbers(),
    "choice": Choices(None),
    "yesno": YesNo(),
    "text": Texts(),
}
_label_reader = lru_cache(maxsize=64)(Labels)
# Short replies repeat, and labels above all.
_remembered = lru_cache(maxsize=4096)(read)


def extract_answer(
    text: str, kind: str, choices: Mapping[str, str] | None = None, truncated: bool = False
) -> str | None:
    """A plain decimal, a capital letter, "yes" or "no", or normalised text; None if no answer is clear.

    `choices` maps each letter to its option's text. `truncated` says that the reply hit the token limit.
    """
    if kind not in _READERS:
        raise ValueError(f"unknown kind {kind!r}; the valid kinds are {', '.join(_READERS)}")
    if kind == "choice":
        return read(text, Choices(choices), truncated)
    return _remembered(text, _READERS[kind], truncated)


def extract_label(text: str, labels: Iterable[str], truncated: bool = False) -> str | None:
    """The label that the reply gives, spelled as in `labels`; None if no label is clear."""
    return _remembered(text, _label_reader(tuple(labels)), truncated)


def extract_yesno(
    text: str, question: str, truncated: bool = False, spellings: tuple[str, str] = ("yes", "no")
) -> str | None:
    """As `extract_answer` does, but the reply may also restate the question, or use the file's words for yes and no."""
    return read(text, YesNo(question, spellings), truncated)
