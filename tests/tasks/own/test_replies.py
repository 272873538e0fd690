"""From a user's files to the score of a reply: ratings, corrections, channels, named fields and JSON."""

import json
from dataclasses import replace

import pytest

from icl_bench.core import BenchError, Reply
from icl_bench.grading.grader import Grader
from tests.simulated.tasks import prompt_of

DESKS = ["loans", "cards", "fraud"] * 4
STARS = [1, 2, 3, 4, 5] * 2


def rows_of(golds, header="answer"):
    return [{"id": n, "question": f"Case {chr(97 + n)}", header: gold} for n, gold in enumerate(golds)]


def chat(system, *replies):
    turns = [
        {"role": role, "content": text}
        for n, reply in enumerate(replies)
        for role, text in (("user", f"d{n}"), ("assistant", reply))
    ]
    return [{"role": "system", "content": system}, *turns, {"role": "user", "content": "{question}"}]


def score(task, reply, finish="stop"):
    """For the first row of the file."""
    return Grader(task).score(next(row for row in task.queries if row.id == "0"), Reply(reply, finish))


def added_reply(task):
    """That of the file's first row, shown as a demo."""
    first = next(row for row in task.queries if row.id == "0")
    return prompt_of(replace(task, demos=(first,)), first, [1])[-2]["content"]


@pytest.mark.parametrize(
    ("system", "golds", "reply", "expected"),
    [
        *[
            ("Judge the essay.", STARS, reply, "3")
            for reply in (
                *("3/5", "**3** / 5", "Score: 3/5 stars", "I give it 3 of 5.", "3 (out of 5)", "3 von 5"),
                *("Rating: 3\nIt has 2 typos.", "A fair 3 on a scale of 1 to 5.", '{"stars": "3/5", "why": "2 typos"}'),
            )
        ],
        ("Judge the essay.", STARS, "5/5", "5"),
        ("Judge the essay.", STARS, "3.5/5", "3.5"),
        ("Judge the essay.", STARS, "10/10", None),
        ("Judge the essay.", STARS, "4 out of 10", None),
        ("Judge the essay.", STARS, "3/5 or 4/5", None),
        ("Judge the essay.", [*STARS, "NA", "NA"], "4/5", "4"),
        ("Mark it from 0 to 10.", STARS, "4/10", "4"),
        ("Mark it (1-7).", STARS, "6/7", "6"),
        ("Score the essay.", [35, 80, 62, 91], "85/100", "85"),
        ("Give the share.", [0.8, 0.5, 0.2, 1], "4/5", "0.8"),
        ("Give the chance, from 0 to 1.", [0.8, 0.5, 0.2, 1], "4/5", "0.8"),
        ("Work it out.", [3, 18, 7, 240], "4/5", "0.8"),
        ("Work it out.", STARS, "15/5 = 3", "3"),
        ("Work it out.", STARS, "The answer is 15/5.", "3"),
    ],
)
def test_a_rating_is_no_fraction(read, system, golds, reply, expected):
    assert score(read(rows_of(golds), prompt=chat(system), search=True), reply).answer == expected


GRAMMAR = [
    ("a hour passed", "An hour passed."),
    ("we was late", "We were late."),
    ("he go home now", "He goes home now."),
]
ARTICLES = [("owl", "an owl"), ("unit", "a unit"), ("heir", "an heir")]
NAMES = [("Recase: mcdonald", "McDonald"), ("Recase: iphone", "iPhone"), ("Recase: nasa", "NASA")]
CODE = [("user name", "userName"), ("max row count", "maxRowCount"), ("is open", "isOpen")]
STOPS = [("It rains", "It rains."), ("Go away", "Go away!"), ("We left", "We left.")]
FACTS = [
    ("Longest river of egypt?", "The Nile"),
    ("i live in oslo, which city is that?", "Oslo"),
    ("Red planet?", "Mars"),
]


@pytest.mark.parametrize(
    ("pairs", "right", "wrong"),
    [
        (
            GRAMMAR,
            ["An hour passed.", '"An hour passed."', "**An hour passed.**"],
            ["a hour passed", "A hour passed.", "an hour passed.", "An hour passed"],
        ),
        (ARTICLES, ["an owl", "An owl."], ["owl", "a owl"]),
        (NAMES, ["McDonald", "The answer is McDonald."], ["mcdonald", "Mcdonald"]),
        (CODE, ["userName", "`userName`"], ["username", "UserName"]),
        (STOPS, ["It rains.", "it rains."], ["It rains", "It rains!"]),
        (FACTS, ["nile", "the nile."], ["Niger"]),
    ],
)
def test_what_the_golds_correct_counts(read, pairs, right, wrong):
    rows = [{"id": n, "question": text, "answer": gold} for n, (text, gold) in enumerate(pairs)]
    task = read(rows, prompt=chat("Do it."), search=True)
    assert [score(task, reply).value for reply in right + wrong] == [1] * len(right) + [0] * len(wrong)
    assert any("count in a reply" in note for note in task.notes) == (pairs is not FACTS)


def test_the_full_stop_of_our_own_wording_does_not_count(read):
    rows = [{"id": n, "question": text, "answer": gold} for n, (text, gold) in enumerate(GRAMMAR)]
    task = read(rows, demos="question,answer\ni ran,I ran.\nit are,It is.\n")
    replies = ("The answer is An hour passed..", "The answer is An hour passed.", "The answer is a hour passed.")
    assert [score(task, reply).value for reply in replies] == [1, 1, 0]


DRAFT = "The answer is fraud."


@pytest.mark.parametrize("scorer", ["exact", "f1"])
@pytest.mark.parametrize(
    ("reply", "finish", "status"),
    [
        (
            f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>loans<|return|>",
            "stop",
            "right",
        ),
        (f"analysis{DRAFT}assistantfinalloans", "stop", "right"),
        ("<|channel|>analysis<|message|>The answer is loans.", "length", "truncated"),
        ("<|channel|>analysis<|message|>The answer is loans.<|end|>", "stop", "unreadable"),
        (f"<|channel>thought\n{DRAFT}<channel|>loans", "stop", "right"),
        (f"◁think▷{DRAFT}◁/think▷loans", "stop", "right"),
        (f"<seed:think>{DRAFT}</seed:think>loans", "stop", "right"),
        (f"<|START_THINKING|>{DRAFT}<|END_THINKING|><|START_RESPONSE|>loans<|END_RESPONSE|>", "stop", "right"),
        (
            f"<|begin_of_thought|>{DRAFT}<|end_of_thought|><|begin_of_solution|>loans<|end_of_solution|>",
            "stop",
            "right",
        ),
    ],
)
def test_only_the_final_channel_is_graded(read, scorer, reply, finish, status):
    got = score(read(rows_of(DESKS), prompt=chat("Pick a desk."), search=True, scorer=scorer), reply, finish)
    assert (got.status, got.value) == (status, status == "right")


MARKED = "[[ ## desk ## ]]\n{answer}\n\n[[ ## completed ## ]]"
FORMS = {
    "[[ ## analysis ## ]]\n{why}\n\n" + MARKED: MARKED,
    "<desk>{answer}</desk>\n<why>{why}</why>": "<desk>{answer}</desk>",
    "## Reasoning\n{why}\n\n## Desk\n{answer}": "## Desk\n{answer}",
    "Thought: {why}\nDesk: {answer}": "Desk: {answer}",
    "Desk: {answer}\nReason: {why}": "Desk: {answer}",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("golds", "shown", "scorer"),
    [
        (DESKS, ("cards", "fraud"), None),
        (["14", "30", "8"], ("5", "61"), None),
        (["north wing", "annex", "cellar"], ("roof", "east hall"), None),
        (["north wing", "annex", "cellar"], ("roof", "east hall"), "f1"),
    ],
)
def test_the_demos_show_which_field_is_the_answer(read, form, golds, shown, scorer):
    demos = [
        form.format(why=why, answer=answer) for why, answer in zip(("Not loans.", "Of 2 kinds."), shown, strict=True)
    ]
    task = read(rows_of(golds), prompt=chat("Fill in the fields.", *demos), search=True, scorer=scorer)

    assert [demo.answer for demo in task.demos] == list(shown)
    assert added_reply(task) == FORMS[form].format(answer=golds[0])
    assert score(task, form.format(why=f"The answer is {golds[1]}, I thought.", answer=golds[0])).value == 1
    assert score(task, form.format(why=f"The answer is {golds[0]}, I thought.", answer=golds[1])).value == 0


@pytest.mark.parametrize(
    ("system", "golds", "added"),
    [
        ('Answer as JSON: {"why": "<a sentence>", "desk": "<name>"}', DESKS, {"why": "", "desk": "loans"}),
        ('Return {"desk": "loans" | "cards" | "fraud", "urgent": true}', DESKS, {"desk": "loans", "urgent": None}),
        (
            'Use this JSON format:\n```json\n{\n  "days": <integer>, // whole\n  "confidence": 0.5\n}\n```',
            [14, 30, 8],
            {"days": 14, "confidence": None},
        ),
        (
            'Reply in JSON. {"result": {"desk": "..."}, "notes": ["..."]}',
            DESKS,
            {"result": {"desk": "loans"}, "notes": []},
        ),
        ('Respond with a JSON object with the keys "reasoning" and "desk".', DESKS, {"reasoning": "", "desk": "loans"}),
        ("Output JSON with fields reason and desk.", DESKS, {"reason": "", "desk": "loans"}),
        (
            'Follow this JSON schema: {"type": "object", "properties": {"days": {"type": "integer"}}}',
            [14, 30, 8],
            {"days": 14},
        ),
        ('Reply with JSON such as {"quote": "text"}', ['He said "no"', "Yes, sir", "Hm"], {"quote": 'He said "no"'}),
    ],
)
def test_added_demos_reply_in_the_json_that_the_prompt_asks_for(read, system, golds, added):
    task = read(rows_of(golds), prompt=chat(system), search=True)
    assert json.loads(added_reply(task)) == added
    assert score(task, json.dumps(added)).value == 1


@pytest.mark.parametrize(
    "system",
    [
        'You receive JSON such as {"sender": "Ann"}. Name the desk.',
        'Name the desk. This JSON says what each does: {"loans": "credit", "cards": "plastic"}',
        'Name the desk, and do not use JSON like {"desk": "x"}.',
        "Name the desk in JSON.",
    ],
)
def test_other_json_in_a_prompt_words_no_reply(read, system):
    assert added_reply(read(rows_of(DESKS), prompt=chat(system), search=True)) == "loans"


@pytest.mark.parametrize("gold", ["Soup\nSteps: boil it", "Hello\nUser: Hi there"])
def test_lines_of_a_gold_are_no_fields_or_turns(read, gold):
    prompt = {"messages": chat("Write it."), "answer": "Text: {answer}"}
    assert score(read(rows_of([gold, "a", "b"]), prompt=prompt, search=True, scorer="f1"), f"Text: {gold}").value == 1


def test_two_fields_that_could_be_the_answer(read):
    prompt = chat('Reply in JSON: {"desk": "...", "mood": "..."}')
    with pytest.raises(BenchError, match=r"not clear which is the answer \(desk, mood\)"):
        read(rows_of(DESKS), prompt=prompt, search=True)
    task = read(rows_of(DESKS, "Desk"), prompt=prompt, search=True, columns={"answer": "Desk"})
    assert json.loads(added_reply(task)) == {"desk": "loans", "mood": ""}


@pytest.mark.parametrize(
    ("golds", "reply", "expected"),
    [
        (DESKS, '{"reason": "The answer is fraud, one might think.", "desk": "loans"}', "loans"),
        (DESKS, '{"reason": "Much like fraud.", "desk": "pensions"}', None),
        (DESKS, '{"desk": "loans", "mood": "calm"}', "loans"),
        (DESKS, '{"first": "loans", "second": "cards"}', None),
        (DESKS, "[[ ## reasoning ## ]]\nMuch like fraud.\n\n[[ ## desk ## ]]\nloans", "loans"),
        ([14, 30, 8], '```json\n{"days": 14, "confidence": 0.9}\n```', "14"),
        ([14, 30, 8], '{"days": 14, "weeks": 2}', None),
    ],
)
def test_fields_that_the_prompt_does_not_show(read, golds, reply, expected):
    assert score(read(rows_of(golds), prompt=chat("Do it."), search=True), reply).answer == expected


@pytest.mark.parametrize(("wording", "shown"), [(2, "loans"), (3, '{"why": "", "desk": "loans"}')])
def test_a_search_keeps_the_demos_that_it_began_with(study, serve_directly, monkeypatch, wording, shown):
    rows = rows_of(DESKS * 2)
    (study.folder / "desks.json").write_text(json.dumps(rows))
    (study.folder / "prompt.json").write_text(json.dumps(chat('Reply in JSON: {"why": "...", "desk": "..."}')))

    def reply(call):
        messages = call.body["messages"]
        gold = next(row["answer"] for row in rows if row["question"] == messages[-1]["content"])
        return json.dumps({"why": "Like fraud or cards.", "desk": gold if len(messages) > 2 else "loans"})

    server, flags = (
        serve_directly(reply),
        ("--icl-queries", "desks.json", "--icl-prompt", "prompt.json", "--icl-search"),
    )
    with monkeypatch.context() as at_first:
        at_first.setattr("icl_bench.store.upgrade.WORDING", wording)
        study.record_here(server, *flags)
    calls = len(server.calls)

    study.record_here(server, *flags)

    assert len(server.calls) == calls
    assert shown in {turn["content"] for call in server.calls for turn in call.body["messages"]}
    assert [row["verdict"] for row in study.rows("decisions.csv") if row["pick"] == "best"] == ["better"]
