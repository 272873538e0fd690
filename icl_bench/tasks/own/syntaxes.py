"""The template syntaxes that programs fill -> plain {name}, or a template with a header where there is logic."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from string import Formatter
from typing import Literal

from icl_bench.core import BenchError
from icl_bench.runtime import PLACEHOLDER
from icl_bench.tasks import mustache
from icl_bench.tasks.own.table import header_key
from icl_bench.tasks.placeholders import environment, jinja_names, with_header

Syntax = Literal["format", "tags", "jinja", "mustache", "dollar", "percent"]  # tags: Jinja or Mustache

_NAME = r"[^\W\d](?:[\w. -]*\w)?"
_SINGLE = re.compile(r"(?<![\w}^{$])\{[^\W\d][\w.-]*\}|(?<![{$])\{[^\W\d][\w.-]*\}(?![{}])(?=\s|\Z)")
_SPACED = re.compile(rf"(?<![{{$])\{{{_NAME}\}}")
_KEPT = r"\{%-? *raw *-?%\}.*?\{%-? *endraw *-?%\}|\{#.*?#\}(?!\})|\{\{~?!--.*?--~?\}\}|\\\{\{.*?\}\}"
# Beside Jinja's and Mustache's own: Go's {{.name}}, Semantic Kernel's {{$name}} and Dify's {{#name#}}.
_INSERTION = re.compile(
    rf"\{{\{{\{{ *(?P<triple>{_NAME}) *\}}\}}\}}|\{{\{{#(?P<hashed>{_NAME})#\}}\}}|{_KEPT}"
    rf"|(?:(?:(?<!\s)\s+)?\{{\{{[-~]|\{{\{{) *[&$.]? *(?P<name>{_NAME}) *(?:\| *safe *)?(?:[-~]\}}\}}\s*|\}}\}})",
    re.DOTALL,
)
_FILTERED = re.compile(r"\{\{-? *[^\W\d][\w.]* *\| *(\w+)[^{}]*\}\}")
_MUSTACHE = re.compile(r"\{\{~?(?:[#^/>&] *[^\W\d][^#{}]*\}\}|!)|\{\{\{ *[^\W\d][\w. -]*\}\}\}|\{\{~|~\}\}|\\\{\{")
_JINJA = re.compile(r"\{%|\{#.*?#\}(?!\})", re.DOTALL)
_DOLLAR = re.compile(rf"\$\$|\$\{{ *(?P<braced>{_NAME}) *\}}|\$(?P<name>[^\W\d]\w*)|(?P<code>\$\{{[^{{}}]*\}})")
_PERCENT = re.compile(rf"%%|%\((?P<name>{_NAME})\)[sd]|(?P<code>%\({_NAME}\)[\d.]*\w)")
_START, _END = "\ue000", "\ue001"  # around a name, while the text around it is rendered
_MARKED = re.compile(f"{_START}(.*?){_END}")


def syntax_of(texts: Sequence[str]) -> Syntax:
    """That of a file which does not state its own."""
    text = "\n".join(texts)
    if _SINGLE.search(text):
        return "format"
    if any(found.lastgroup for found in _INSERTION.finditer(text)) or _JINJA.search(text):
        return "format" if _SPACED.search(text) and _has_doubled_text(text) else "tags"
    if _SPACED.search(text) and "${" not in text:
        return "format"
    if any(found.lastgroup for found in _PERCENT.finditer(text)):
        return "percent"
    if any(found.lastgroup for found in _DOLLAR.finditer(text)) and not _FILTERED.search(text):
        return "dollar"
    return "format" if _has_doubled_text(text) and re.search(r"\{\w+\}", text) else "tags"


def _has_doubled_text(text: str) -> bool:
    """Whether doubled braces hold something that is no tag, as a JSON example in a Python format string does."""
    text = _FILTERED.sub(lambda found: "" if found[1] in environment().filters else found[0], text)
    return "{{" in _INSERTION.sub("", text)


@dataclass
class Translator:
    """Translates the texts of one file, and gathers the names in them."""

    syntax: Syntax
    stated: bool  # by the file's format, so that no other syntax is looked for
    plain: Collection[str]  # the keys of the names that the user says are text
    constants: Mapping[str, str]
    needed: dict[str, str] = field(default_factory=dict)  # names that must be columns, and how each is written
    literal: set[str] = field(default_factory=set)  # names in braces that are surely text

    def wording(self, text: str, where: str) -> str:
        if self.syntax in ("dollar", "percent"):
            return self._unmarked(self._substituted(text, where), is_sure=True)
        if self.syntax == "format" and (self.stated or self._is_format(text, where)):
            return self._unmarked(self._formatted(text, where), is_sure=True)
        return self._tagged(text, where)

    def demo(self, text: str, where: str) -> str:
        """Only a program that renders whole files renders its demos. Elsewhere their braces are data."""
        if self.syntax == "format" and (self.stated or re.search(r"\{\{\s*[\"']", text)):
            return _MARKED.sub(r"{\1}", self._formatted(text, where)) if _is_format_string(text) else text
        if self.syntax not in ("tags", "jinja", "mustache"):
            return text
        own = Translator(self.syntax, self.stated, self.plain, self.constants)
        translated = own.wording(text, where)
        if own.needed or translated.startswith(("{% jinja ", "{% mustache ")):
            name, tag = next(iter(own.needed.items()), ("", "template syntax"))
            raise BenchError(
                f"{where}: {tag} stands in a demo, and demos are sent as they are. Write out its text"
                + (f", or, if it is plain text, say --icl-column ignore={name}." if name else ".")
            )
        return translated

    def _is_format(self, text: str, where: str) -> bool:
        if _JINJA.search(text) or re.search(r"\{\{~?[#^/!>]", text):
            return False
        if _has_doubled_text(text):
            return True
        if triple := re.search(rf"\{{\{{\{{({_NAME})\}}\}}\}}", text):
            raise BenchError(
                f"{where}: {triple[0]} is a value in braces to Python, and a bare one to Mustache. Write "
                f"{{{triple[1]}}}, or {{{{ '{{' }}}}{{{triple[1]}}}}} to have the braces."
            )
        return False

    def _formatted(self, text: str, where: str) -> str:
        if not _is_format_string(text):
            raise BenchError(
                f"{where}: some braces are doubled, as in a Python format string, and others are not. "
                "Double all that are text, or none."
            )
        pieces = []
        for words, name, spec, conversion in Formatter().parse(text):
            pieces.append(words)
            if name is not None and (spec or conversion not in (None, "s") or not re.fullmatch(_NAME, name)):
                raise BenchError(
                    f"{where}: {{{name}{'!' + conversion if conversion else ''}{spec and ':' + spec}}} is more than "
                    "a column's name. Put the finished text in a column, and write that column's name in braces."
                )
            if name is not None:
                pieces.append(self._mark(name, f"{{{name}}}"))
        return "".join(pieces)

    def _substituted(self, text: str, where: str) -> str:
        def marked(found: re.Match[str]) -> str:
            if found.lastgroup == "code":
                raise BenchError(
                    f"{where}: {found[0]} is more than a column's name. Put the finished text in a column, and name "
                    "that column here."
                )
            return self._mark(found[found.lastgroup], found[0]) if found.lastgroup else found[0][0]

        return (_DOLLAR if self.syntax == "dollar" else _PERCENT).sub(marked, text)

    def _tagged(self, text: str, where: str) -> str:
        if "{{" not in text and not _JINJA.search(text):
            return self._unmarked(text)
        is_mustache = self.syntax == "mustache" or (
            self.syntax != "jinja" and "{%" not in text and _MUSTACHE.search(text)
        )
        language = "mustache" if is_mustache else "jinja"
        rest = _INSERTION.sub(lambda found: "" if found.lastgroup else found[0], text)
        try:
            if not _has_logic(rest, language):
                return self._flattened(text, language)
            if is_mustache:
                mustache.compiled(text)
                needed = [name for name, is_column in mustache.names_in(text).items() if is_column]
            else:
                environment().from_string(text)
                needed = [name for name in jinja_names(text)[0] if name != "demos" and not _has_default(name, text)]
        except BenchError:
            raise
        except Exception as error:  # each library has errors of its own
            line = f"line {error.lineno}" if getattr(error, "lineno", None) else "it"  # type: ignore[attr-defined]
            raise BenchError(
                f"{where}: {line} is not valid {'Mustache or Handlebars' if is_mustache else 'Jinja'} "
                f"({' '.join(str(error).split())}). Mend it. "
                + ("A block must end in its own message." if is_mustache else _JINJA_ADVICE)
            ) from None
        self.needed |= {name: f"{{{{{name}}}}}" for name in needed if header_key(name) not in self.plain}
        if self.stated:
            self.literal |= set(PLACEHOLDER.findall(re.sub(r"\{\{.*?\}\}", "", text)))
        return with_header(language, text)

    def _flattened(self, text: str, language: str) -> str:
        kept: list[str] = []

        def marked(found: re.Match[str]) -> str:
            if not found.lastgroup:
                return found[0]
            name = found[found.lastgroup]
            is_python = self.syntax == "format" and found[0] == f"{{{{{name}}}}}"
            if is_python and (" " in name or header_key(name) in self.plain):
                kept.append(f"{{{name}}}")
            else:
                kept.append(self._mark(name, found[0]))
            return f"{_START}{len(kept) - 1}{_END}"

        text = _INSERTION.sub(marked, text)
        had = set(PLACEHOLDER.findall(re.sub(_KEPT, "", text, flags=re.DOTALL)))
        if "{{" in text or _JINJA.search(text):
            text = mustache.compiled(text)({}) if language == "mustache" else environment().from_string(text).render()
        self.literal |= set(PLACEHOLDER.findall(text)) - had  # what a raw block or an escape has kept as text
        return self._unmarked(_MARKED.sub(lambda found: kept[int(found[1])], text))

    def _mark(self, name: str, written: str) -> str:
        if name in self.constants:
            return self.constants[name]
        if header_key(name) in self.plain:
            return written
        self.needed.setdefault(name, written.strip())
        return f"{_START}{name}{_END}"

    def _unmarked(self, text: str, is_sure: bool = False) -> str:
        """Where the syntax is sure, what is left in braces is text."""
        if self.stated or is_sure:
            self.literal |= {name for name in PLACEHOLDER.findall(text) if _START not in name}
        return _MARKED.sub(r"{\1}", text)


_JINJA_ADVICE = "A block must end in its own message, and plain text may go between {% raw %} and {% endraw %}."


def _is_format_string(text: str) -> bool:
    try:
        return not any(name and name.strip()[:1] in "\"'" for _, name, _, _ in Formatter().parse(text))
    except ValueError:
        return False


def _has_default(name: str, text: str) -> bool:
    return bool(re.search(rf"\b{re.escape(name)} *(?:is (?:not )?(?:un)?defined|\| *d(?:efault)?\b)", text))


def _has_logic(rest: str, language: str) -> bool:
    """`rest` is a text without its plain insertions. Comments, raw blocks and constants are no logic."""
    if language == "mustache":
        return "{{" in re.sub(rf"{_KEPT}|\{{\{{~?!.*?\}}\}}", "", rest, flags=re.DOTALL)
    from jinja2 import nodes

    tree = environment().parse(rest)
    is_text = all(
        isinstance(node, nodes.Output | nodes.TemplateData | nodes.Const) for node in tree.find_all(nodes.Node)
    )
    return not is_text or "{%" in environment().from_string(rest).render()
