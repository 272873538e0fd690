"""The exported Python and JavaScript build what the product builds."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from icl_bench.core import Answers, BenchError, Chat, Demos, Examples, Model, Prompt, Recipe, ReplyForm, Row, Template
from icl_bench.llm.embeddings import Embeddings
from icl_bench.search.export import javascript_module, python_module
from icl_bench.search.serving import Served
from tests.simulated.commands import exported
from tests.simulated.exports import in_order, serving

AWKWARD = ['"""', "'", "\\", "\\n", "{question}", "{{ x }}", "${x}", "`", "*/", "$&", "</script>", "__proto__", "2"]
# The last ones are newer than Unicode 14, and have a case or a decomposition.
SCRIPTS = [
    "ΟΔΟΣ",
    "Straße",
    "İı",
    "e\u0301",
    "ﬁn",
    "退款",
    "환불",
    "पैसे",
    "👍🏽",
    "𐐀",
    "\U0001e030",
    "\ua7cb",
    "\U0001ccd6",
]
WORDS = ["refund", "parcel", "late", "my", "A) x", "b. y", "（A）z", *AWKWARD, *SCRIPTS]
SPACES = [" ", " ", " ", "\n\n", "\r\n", "\x1c", "\x85", "\xa0", "\ufeff", "\u200b", "\u2028"]
TEXTS = st.lists(st.sampled_from(WORDS + SPACES * 3) | st.text(max_size=3), max_size=8).map("".join)
NUMBERS = st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(-1e15, 1e15).filter(lambda number: number % 1)
CELLS = TEXTS | TEXTS | st.none() | st.booleans() | NUMBERS | st.lists(TEXTS | NUMBERS, max_size=2)

FIELDS = {
    "temperature": 0.0,
    "messages": None,
    "logit_bias": {"50": 1, "2": -1, "__proto__": {"a": 1}},
    "stop": AWKWARD,
}
LABELS = Answers("label", ("a", "b"))
TWO = {"subject": ("Subject",), "body": ("body",)}
ASKED = "{subject}: {body}"
CALLED = ReplyForm(called="name", tools={"a": {}, "b": {}}, last_word="Done")
PARTS = [{"type": "image_url", "image_url": {"url": "x"}}, {"type": "text", "text": ASKED, "cache_control": {}}]
LOOP = "{% for d in demos %}{{ loop.index }}. {{ d.body }} {{ d.answer }}\n{% endfor %}"


def chat(content, *, preamble="", **changes):
    opening = ({"role": "system", "content": " ".join(AWKWARD).replace("{question}", "")},)
    own = Chat(opening, ({"role": "user", "content": content},), preamble, loops="{% for" in content)
    return Prompt(LABELS, template=Template(ASKED, "{answer}", ""), chat=own, inputs=TWO, **changes)


PROMPTS = {
    "plain": Prompt(LABELS, "Route it.", "Be brief."),
    "joined": Prompt(LABELS, inputs={"question": ("Subject", "body")}, layout="single"),
    "completion": Prompt(LABELS, "Route it.", template=Template("{question}", "{answer} ", ""), layout="completion"),
    "choices": Prompt(Answers("choice")),
    "parts": chat(PARTS, preamble="First: "),
    "tools": chat(ASKED, reply=CALLED),
    "examples": chat("{<examples>}\n{<number>}. " + ASKED, examples=Examples("{<number>}. {body} {answer}", "\n", "<")),
    "jinja": chat(LOOP + "{% if subject %}On {{ subject | trim }}: {% endif %}{body}"),
}


def served(prompt, k=3, matching="grams", size=80, embed=None):
    """Its rows are made of few words, and some recur, so that many tie."""
    random, letters = Random(0), ("A", "B") * (prompt.answers.kind == "choice")

    def row(number):
        columns = {name: " ".join(random.choices(WORDS, k=random.randint(1, 3))) for name in prompt.inputs}
        choices = {letter: random.choice(WORDS) for letter in letters} or None
        return Row(str(number), "\n\n".join(columns.values()), "ab"[number % 2], choices=choices, columns=columns)

    pool = [row(number) for number in range(size)]
    pool += [replace(each, id=f"again {each.id}", answer="b") for each in pool[:10]] + pool[:1]
    demos = Demos(tuple(pool[:2]), k, tuple(pool) if k else (), "embedding" if embed else "bm25", matching)
    fields = {} if prompt.layout == "completion" else FIELDS
    return Served(Recipe(Model("simulated", fields), prompt, demos), letters, embed)


def both_files(folder, pick):
    return serving(folder / "alone", python_module(pick), javascript_module(pick))


@pytest.mark.parametrize(
    ("name", "k", "matching"), [*((name, k, "grams") for name in PROMPTS for k in (0, 3)), ("plain", 3, "words")]
)
def test_both_files_build_the_products_request_for_any_input(tmp_path, name, k, matching):
    pick = served(PROMPTS[name], k, matching)
    columns = {column.upper(): CELLS for own in pick.recipe.prompt.inputs.values() for column in own}
    options = st.lists(TEXTS, max_size=3) | st.fixed_dictionaries({"b": TEXTS, "(A)": TEXTS})
    rows = st.fixed_dictionaries(columns, optional={"choices": options})
    texts = TEXTS.filter(lambda text: not text.startswith("{"))

    with both_files(tmp_path, pick) as bodies:

        @settings(max_examples=100, deadline=None)
        @given(texts | rows | rows.map(json.dumps))
        @example("")
        @example(" \n")
        @example("a \0question\0 \ud83d")
        @example(dict.fromkeys(columns, ""))
        @example({**dict.fromkeys(columns, "late"), "choices": ["A) x", "（B）y"]})
        @example({})
        @example(dict(zip(columns, [-100000000000000.5, 0.9999999999999999], strict=False)))
        def check(question):
            try:
                expected = pick.request(question)
            except BenchError:
                expected = None
            assert list(map(in_order, bodies(question))) == [in_order(expected)] * 2

        check()


def test_both_files_retrieve_by_embedding_as_the_product_does(tmp_path):
    store = Embeddings(tmp_path / "embeddings.jsonl", "embedder")

    def vector(text):
        return [Random(f"{text}{place}").choice([0.0, 0.3, -1.7, 1e-6]) for place in range(4)]

    def embed(texts):
        if missing := store.missing(texts):
            store.add(missing, np.array(list(map(vector, missing))))
        return store.vectors(texts)

    pick = served(PROMPTS["plain"], embed=embed)
    with both_files(tmp_path, pick) as bodies:
        for question in ["", " ", *WORDS, *map(str, range(200))]:
            assert bodies(question, vector(question)) == [pick.request(question)] * 2
        assert bodies("late") == bodies("late", [1.0]) == [None, None]

    sent = []
    exported(python_module(pick))["messages"]("é" * 5000, embed=lambda text: sent.append(text) or vector(text))
    assert sent == ["é" * 4000]


@pytest.mark.parametrize(
    "wording",
    [
        '{% if subject == "urgent" %}!{% endif %}{body}',
        "{% if body | length > 99999 %}Long{% endif %}{subject}",
        '{% jinja ["subject"] %}{% if subject %}!{% endif %}{body}',
        "{% mustache [] %}{{#subject}}!{{/subject}}{{body}}",
        "{% set s = subject %}{{ s | replace('x', 'y') }}{body}",
        "{% for d in demos %}{{ d.body | upper }}{% endfor %}" + ASKED,
        "{% for d in demos %}{% if d.answer == 'a' %}!{% endif %}{% endfor %}" + ASKED,
    ],
)
def test_a_prompt_that_computes_is_refused(wording):
    with pytest.raises(BenchError, match="does more with its inputs"):
        python_module(served(chat(wording)))


@pytest.mark.parametrize("k", [0, 3])
def test_the_python_takes_its_inputs_in_each_way(k):
    pick = served(PROMPTS["tools"], k)
    module, row = exported(python_module(pick)), {"subject": "late", "body": "my parcel"}
    messages, expected = module["messages"], pick.request(row)

    assert messages(*row.values()) == messages(**row) == messages(row) == messages(question=row) == expected["messages"]
    assert {**module["PARAMETERS"], "messages": messages(row)} == expected
    with pytest.raises(ValueError, match="Give each input column"):
        messages(body="my parcel")

    pick = served(PROMPTS["completion"], k)
    assert exported(python_module(pick))["prompt"](question="late") == pick.prompt("late")


def test_an_input_keeps_its_name_though_the_file_uses_it_too():
    row = {name: f"my {name}" for name in ("query", "request", "embed", "json")}
    pick = served(Prompt(LABELS, inputs={name: (name,) for name in row}))
    assert exported(python_module(pick))["messages"](**row) == pick.prompt(row)


def test_choices_may_follow_a_question_whose_input_has_another_name():
    pick = served(Prompt(Answers("choice"), inputs={"stem": ("stem",)}))
    built = exported(python_module(pick))["messages"](question="Why?", choices=["x", "y"])
    assert built == pick.prompt({"stem": "Why?", "choices": ["x", "y"]})


def test_threads_and_callers_that_change_a_body_do_not_disturb_each_other():
    pick = served(PROMPTS["parts"])
    request, rows = exported(python_module(pick))["request"], [{"subject": one, "body": one} for one in WORDS * 4]

    def ask_and_spoil(row):
        text = json.dumps(body := request(row))
        body["stop"].clear()
        for message in body["messages"]:
            message.clear()
        return text

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ask_and_spoil, rows)) == [json.dumps(pick.request(row)) for row in rows]
