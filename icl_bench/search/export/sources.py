"""The text of an exported file: its functions, its prompt, the code that it carries, and its rows."""

import json
import keyword
import re
from collections.abc import Iterable
from importlib.resources import files
from pprint import pformat
from typing import Any

from icl_bench.core import BenchError
from icl_bench.search.export.checking import check_jinja, check_requests
from icl_bench.search.export.compiling import Data, form_of, rows_of
from icl_bench.search.export.indexing import index_of
from icl_bench.search.export.unicode import unicode_tables
from icl_bench.search.serving import Served

_CARRIED = files("icl_bench.search.export.carried")
_ABOUT = "A prompt that icl-bench measured. It needs no package. To change it, export it again."
_ON_EMBED = "`embed` takes a text and returns its vector, from {model}."
_IMPORT = re.compile(r"^(?:import \w+|from [\w.]+ import .+)\n", re.MULTILINE)
_USED_NAMES = {"_request", "_query", "request_body", "read_arguments", "read_question", "_FORM", "_POOL"}


def python_module(served: Served) -> str:
    form, pool = _compiled(served)
    carried = [_CARRIED / "inputs.py", _CARRIED / "filling.py"]
    carried += [files("icl_bench") / "runtime.py", _CARRIED / "nearest.py"] if pool else []
    code = "\n\n".join(file.read_text("utf-8").split('"""\n', 1)[1] for file in carried)
    imports = sorted({line for line in _IMPORT.findall(code) if "icl_bench" not in line}, key=_import_order)
    parameters = {name: value for name, value in form["request"].items() if name != form["field"]}
    parts = [
        f'"""{_about(pool)}\n"""\n\n{"".join(imports)}\n'
        f"# The other fields of the request that was measured.\nPARAMETERS = {_python(parameters)}",
        *_python_functions(form, pool),
        f"# A name between two NULs marks where a text goes.\n_FORM = {_python(form)}",
        re.sub(r"\n{4,}", "\n\n\n", _IMPORT.sub("", code)).strip(),
        *([f"_POOL = Pool(json.loads({_compact(pool)!r}))"] if pool else []),
    ]
    return "\n\n\n".join(parts) + "\n"


def javascript_module(served: Served) -> str:
    form, pool = _compiled(served)
    # In a literal, this key would set the prototype.
    literal = json.dumps(_for_javascript(form), indent=2, ensure_ascii=False)
    literal = re.sub(r'(?m)^( *)("__proto__"):', r"\1[\2]:", literal)
    rows = {**pool, "rows": _for_javascript(pool["rows"])} if pool else None
    parts = [
        "\n".join(f"// {line}" for line in _about(pool).splitlines()),
        *_javascript_functions(form, pool),
        f"const FORM = {literal};",
        f"const UNICODE = {json.dumps(unicode_tables(pool['by'] if pool else None))};",
        *([f"const POOL = JSON.parse({_compact(_compact(rows))});"] if pool else []),
        *((_CARRIED / f"{name}.mjs").read_text("utf-8").strip() for name in ["inputs", "filling"]),
        *([(_CARRIED / "nearest.mjs").read_text("utf-8").strip()] if pool else []),
        "/** @type {Record<string, any>} The other fields of the request that was measured. */\n"
        "export const PARAMETERS = parameters();",
    ]
    return "\n\n".join(parts).encode(errors="backslashreplace").decode() + "\n"


def _compiled(served: Served) -> tuple[Data, Data | None]:
    check_jinja(served.recipe.prompt)
    form = form_of(served)
    rows = rows_of(served, form) if served.recipe.demos.k else []
    check_requests(served, form, rows)
    return form, {**index_of(served), "rows": rows} if rows else None


def _embeds(pool: Data | None) -> bool:
    return pool is not None and pool["by"] == "cosine"


def _about(pool: Data | None) -> str:
    if not (pool and _embeds(pool)):
        return _ABOUT
    model = re.sub(r"[^\w./:@ -]", "?", pool["model"])  # it stands in a comment
    return f"{_ABOUT}\n{_ON_EMBED.format(model=model or 'the embedding model that the search used')}"


def _getters(form: Data) -> list[str]:
    return ["messages", "prompt"] if form["field"] == "prompt" else ["messages"]


def _python_functions(form: Data, pool: Data | None) -> list[str]:
    choices, embed = ["choices"] * bool(form["choices"]), ["embed"] * _embeds(pool)
    names = _argument_names((name for name, _ in form["inputs"]), {*_USED_NAMES, *choices, *embed})
    whole = ["question"] * ("question" not in names.values())
    positional, by_keyword = (
        [*names.values(), *choices],
        [*(f"{name}=..." for name in whole), *["embed=None"] * len(embed)],
    )
    signature = ", ".join([*(f"{name}=..." for name in positional), *["*"] * bool(by_keyword), *by_keyword])
    demos = ", _POOL.demos(_query, embed)" if embed else ", _POOL.demos(_query)" if pool else ""
    asked = ", ".join(["question", *choices])
    given = ", ".join(f"{name!r}: {argument}" for name, argument in names.items())
    lines = [
        f"def request({signature}):",
        '    """The whole body of the request. Give each input, or only a text or a mapping of columns."""',
        *["    if question is not ...:", f"        _query = read_question(_FORM, {asked})", "    else:"] * len(whole),
        f"{'    ' * len(whole)}    _query = read_arguments(_FORM, {{{given}}}, {'choices' if choices else '...'})",
        f"    return request_body(_FORM, _query{demos})",
    ]
    passed = ", ".join([*positional, *(f"{name}={name}" for name in whole + embed)])
    getters = (f"def {name}({signature}):\n    return _request({passed})[{form['field']!r}]" for name in _getters(form))
    return ["\n".join(lines), "_request = request  # an input may have that name", *getters]


def _argument_names(placeholders: Iterable[str], taken: set[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for placeholder in placeholders:
        name = re.sub(r"\W", "_", placeholder, flags=re.ASCII)
        name = name if name.isidentifier() else f"_{name}"
        while keyword.iskeyword(name) or name in (*taken, *names.values()):
            name += "_"
        names[placeholder] = name
    return names


def _javascript_functions(form: Data, pool: Data | None) -> list[str]:
    embeds, field = _embeds(pool), form["field"]

    def function(name: str, about: str, returns: str, body: str) -> str:
        lines = [about, "@param {Question} question"]
        lines += ["@param {(text: string) => ArrayLike<number> | Promise<ArrayLike<number>>} embed"] * embeds
        lines += [f"@returns {{Promise<{returns}>}}" if embeds else f"@returns {{{returns}}}"]
        comment = "".join(f" * {line}\n" for line in lines)
        head = f"async function {name}(question, embed)" if embeds else f"function {name}(question)"
        return f"/**\n{comment} */\nexport {head} {{\n  {body}\n}}"

    demos = ", demosFor(query, await vectorOf(query, embed))" if embeds else ", demosFor(query)" if pool else ""
    building = f"const query = readQuestion(question);\n  return requestBody(query{demos});"
    getting = f"return {'(await request(question, embed))' if embeds else 'request(question)'}.{field};"
    kind = "string" if field == "prompt" else "Message[]"
    body = f"{{ model: string, {field}: {kind}, [field: string]: any }}"
    getters = (function(name, f"The request's `{field}`.", kind, getting) for name in _getters(form))
    return [function("request", "The whole body of the request.", body, building), *getters]


def _for_javascript(value: Any) -> Any:
    """An object whose keys JavaScript would move gets a list of them."""
    if isinstance(value, list | tuple):
        return list(map(_for_javascript, value))
    if isinstance(value, int) and abs(value) > 2**53:
        raise BenchError(f"JavaScript cannot hold the request's number {value}. Use a smaller one, or --python.")
    if not isinstance(value, dict):
        return value
    members = {str(name): _for_javascript(member) for name, member in value.items()}
    keys = list(members)
    numbers = sorted((key for key in keys if re.fullmatch("0|[1-9][0-9]{0,9}", key)), key=int)
    return members if keys[: len(numbers)] == numbers else {**members, "\0order": keys}


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


def _python(value: object) -> str:
    return pformat(value, width=120, sort_dicts=False)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
