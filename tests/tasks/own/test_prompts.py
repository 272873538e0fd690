"""Prompt files, and columns as placeholders."""

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError, Reply
from icl_bench.grading.grader import Grader
from icl_bench.tasks import letters_of, new_query
from tests.simulated.tasks import prompt_of

MAILS = "id,subject,body,team\n1,Fees,Charged {twice}.,billing\n2,Van,No van came.,post\n3,Tax,Odd sum.,billing\n"
MAILS += "4,Box,It is torn.,post\n"
POOL = "subject,body,team\nCard,It was declined.,billing\n"
TEAM = {"answer": "team"}


def chat(*texts, system=None):
    turns = [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]
    return [{"role": "system", "content": system}] * bool(system) + turns


def ask(task, demos, query=None):
    return prompt_of(task, query or task.queries[0], demos)


ROUTING = chat(
    *("Subject: Refund\nBody: Pay me  back. ", "Team: billing", "Subject: Late\nBody: Still {not} here.", "Team: post"),
    "Subject: {subject}\nBody: {body}",
    system='Route mail.\u00a0Never reply {"team": null}.\n',
)
ROUTING[1]["name"] = "example"
ASKED = {"role": "user", "content": "Subject: Fees\nBody: Charged {twice}."}


def test_with_all_demos_the_request_is_the_users_messages(read):
    task = read(MAILS, prompt={"messages": ROUTING, "model": "m"}, columns=TEAM)
    assert ask(task, [1, 2]) == [*ROUTING[:-1], ASKED]
    assert ask(task, [2, 1]) == [ROUTING[0], *ROUTING[3:5], *ROUTING[1:3], ASKED]
    assert ask(task, []) == [ROUTING[0], ASKED]
    assert [(demo.question, demo.answer) for demo in task.demos] == [
        ("Refund\n\nPay me  back.", "billing"),
        ("Late\n\nStill {not} here.", "post"),
    ]


def test_pool_rows_are_worded_like_the_users_demos(read):
    task = read(MAILS, prompt=ROUTING, pool=POOL, columns=TEAM, search=True)
    assert ask(task, [3])[1:3] == chat("Subject: Card\nBody: It was declined.", "Team: billing")


@pytest.mark.parametrize(
    ("golds", "replies", "wording", "answers"),
    [
        (["a b", "c"] * 2, ["a b", "C"], "{answer}", ["a b", "c"]),
        (["ham", "spam"] * 2, ['{"kind": "ham"}', '{"kind": "ham"}'], '{"kind": "{answer}"}', ["ham", "ham"]),
        (["ham", "spam"] * 2, ["Is: ham", "Is: spam", "Is: scam"], "Is: {answer}", ["ham", "spam", "scam"]),
        ([True, False], ["True, as no 2 divides it", "False, as 2 does"], "{answer}", ["yes", "no"]),
        ([3, 4], ["1 + 1 = 2. So we get 2.", "9 - 1 = 8. So we get 8."], "So we get {answer}.", ["2", "8"]),
        ([3, 4], ["答案是7。", "答案是12。"], "答案是{answer}。", ["7", "12"]),
        (["Rome", "Oslo"], ["<city>Bern</city>", "<city>Bonn</city>"], "<city>{answer}</city>", ["Bern", "Bonn"]),
        (["The Hague", "Oslo"], ["The Alps", "The Andes"], "{answer}", ["The Alps", "The Andes"]),
        ([{"n": 1}, {"n": 2}], ['{"n": 3}', '{"n": 4}'], "{answer}", ['{"n": 3}', '{"n": 4}']),
        (
            [{"n": 1}, {"n": 2}],
            ['```json\n{"n": 3}\n```', '```json\n{"n": 4}\n```'],
            "```json\n{answer}\n```",
            ['{"n": 3}', '{"n": 4}'],
        ),
    ],
)
def test_the_wording_around_an_answer(read, golds, replies, wording, answers):
    turns = [text for n, reply in enumerate(replies) for text in (f"demo {n}", reply)]
    task = read([{"q": f"q{n}", "a": gold} for n, gold in enumerate(golds)], prompt=chat(*turns, "{question}"))
    assert (task.prompt.template.answer, [demo.answer for demo in task.demos]) == (wording, answers)


JSON_DEMOS = {
    "label beside a reason": (
        ["ham", "spam"] * 2,
        ['{"why": "no spam words", "kind": "ham"}', '{"why": "pills", "kind": "spam"}'],
        {},
        '{"kind": "ham"}',
        {'{"kind": "ham", "why": "kind: spam"}': 1, '```json\n{"why": "ham", "kind": "spam"}\n```': 0},
    ),
    "number beside a confidence": (
        [7, 8],
        ['{"total": 1, "confidence": 0.9}', '{"total": 2, "confidence": 0.8}'],
        {"answer": '{"total": {answer}}'},
        '{"total": 7}',
        {'{"total": 7, "confidence": 1}': 1, '{"old": 7, "total": 3}': 0, '{"total": null, "old": 7}': 0},
    ),
    "text with quotes": (
        ['a 3" nail', "a hinge"],
        ['{"part": "a bolt", "count": 1}', '{"part": "a nut", "count": 2}'],
        {"answer": '{"part": "{answer}"}'},
        '{"part": "a 3\\" nail"}',
        {'{"count": 2, "part": "a 3\\" nail"}': 1, '{"part": "a 3"}': 0},
    ),
    "labels in a field": (
        [["wet", "torn"], ["wet"]],
        ['{"tags": ["wet"]}', '{"tags": ["torn", "wet"]}'],
        {"scorer": "set"},
        '{"tags": ["wet", "torn"]}',
        {'{"tags": ["torn", "wet"], "note": "lost"}': 1, '{"tags": ["wet", "lost"]}': 0.5},
    ),
    "labels in a list": (
        [["wet", "torn"], ["wet"]],
        ['["wet"]', '["torn", "wet"]'],
        {"scorer": "set"},
        '["wet", "torn"]',
        {'["torn", "wet"]': 1, '["wet", "lost"]': 0.5},
    ),
}


@pytest.mark.parametrize("case", JSON_DEMOS)
def test_demos_that_reply_in_json_though_the_golds_are_plain(read, case):
    golds, replies, options, pool_reply, scores = JSON_DEMOS[case]
    prompt = {"messages": chat("x", replies[0], "y", replies[1], "{question}"), "answer": options.get("answer")}
    queries = [{"id": n, "q": f"q{n}", "a": gold} for n, gold in enumerate(golds)]
    task = read(queries, prompt=prompt, pool=[{"q": "z", "a": golds[0]}], search=True, scorer=options.get("scorer"))
    grader = Grader(task)

    assert ask(task, [1, 3]) == chat("x", replies[0], "z", pool_reply, "q0")
    assert {reply: grader.score(task.queries[0], Reply(reply, "stop")).value for reply in scores} == scores


def test_a_system_key_and_text_parts_are_kept(read):
    prompt = {"system": "Route.", "messages": chat([{"type": "text", "text": "{subject}: {body}"}])}
    task = read(MAILS, prompt=prompt, demos=POOL + "Key,Lost it.,post\n", columns=TEAM)
    assert ask(task, []) == chat([{"type": "text", "text": "Fees: Charged {twice}."}], system="Route.")


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        (chat("Route mail.", "OK.", *(m["content"] for m in ROUTING[1:])), "no label that a gold has: 1 ('OK.')"),
        (chat("Fees go to billing.\n{subject} {body}"), "Examples in its text stay in every prompt"),
    ],
)
def test_what_may_not_be_meant_is_pointed_out(read, prompt, note):
    assert note in " ".join(read(MAILS, prompt=prompt, columns=TEAM).notes)


def test_a_prompt_with_no_demos_takes_them_from_a_file(read):
    prompt = """
        answer: "-> {answer}"
        messages:
          - {role: system, content: "On {subject}:"}
          - {role: user, content: "{{ body }}"}
    """
    task = read(MAILS, prompt=("yaml", prompt), demos=POOL + "Key,Lost it.,post\n", columns=TEAM)
    assert ask(task, [2]) == chat("Key\n\nLost it.", "-> post", "Charged {twice}.", system="On Fees:")


LOOP = """{% for demo in demos %}{{ loop.index }}. {{ demo.body }}
Team: {{ demo.team }}

{% endfor %}{body} ({{ subject }})
"""


def test_a_loop_over_demos(read):
    prompt = chat(LOOP, system="Reply with {team}.")
    task = read(MAILS, prompt=prompt, demos=POOL + "Key,{{ 7 * 7 }},post\n", columns=TEAM)
    text = "1. {{ 7 * 7 }}\nTeam: post\n\n2. It was declined.\nTeam: billing\n\nCharged {twice}. (Fees)\n"
    assert ask(task, [2, 1]) == chat(text, system="Reply with {team}.")
    assert task.prompt.template.answer == "Team: {answer}"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"instruction": "Think of trees.\n\nBe brief."},
        {"instruction": "Think of trees.", "template": 'query = "{question} {choices}"\nanswer = "[{answer}]"'},
    ],
)
def test_a_printed_prompt_is_valid_input(read, options):
    queries = "question,choices,answer\nTallest?,fir|box|yew,A\nSmallest?,fir|box,B\n"
    task = read(queries, demos="question,choices,answer\nRed?,yew|ash,A\nPale?,yew|ash,B\n", **options)
    again = read(queries, prompt=ask(task, [1, 2], new_query(task.prompt, letters_of(task))))
    for query in task.queries:
        for demos in ([1, 2], [2], [2, 1]):
            assert ask(again, demos, query) == ask(task, demos, query)
    assert [demo.answer for demo in again.demos] == ["A", "B"]


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        (chat("{subject} {bodi}"), r"nothing fills \{bodi\} in a user message.*ignore=bodi"),
        (chat("{subject}"), r"'body' looks like input.*Put \{body\} in prompt.json"),
        (chat("Hello"), "no placeholder"),
        (chat("On {subject}:", "OK.", "{body}"), r"\{subject\} stands in demo 1"),
        (chat("{subject} {body} {id:>5}"), r"\{id:>5\} has a format"),
        (chat("{subject} {body} $id"), r"\$id would be sent as it stands"),
        (chat("{subject} {body} %(id)s"), r"%\(id\)s would be sent as it stands"),
        (chat("a", "0", "b", "1", "{subject} {body}"), "its demos answer '0', '1', but the golds are billing, post"),
        (
            chat(*["a", '{"first": "post", "second": "billing"}'] * 2, "{subject} {body}"),
            r"not clear which field is the answer \(first, second\)",
        ),
        ([*chat("{subject} {body}"), {"role": "system", "content": "Go."}], "last message must be the user's"),
        ({"prompt": "{body}"}, "needs a list of chat messages"),
        ([{"role": "user", "content": {"text": "{body}"}}], "message 1: its content is neither a text"),
        ([{"role": "narrator", "content": "{body}"}], "message 1: it needs a content and a role"),
        ([*chat("a", "b"), *chat("c", "d", "{body}", system="e")], "message 3: it stands between demos"),
        (chat("a", "b", "{subject} {body}"), "it has 1 demo"),
        (("yaml", "- role: user\n content: x"), "not valid JSON or YAML"),
        (chat("{% for demo in demos %}{subject} {body}"), "not valid Jinja"),
        (chat("{% for demo in demos %}{subject} {body}{% endfor %}"), "its loop shows no demo"),
        (chat(LOOP.replace("demo.body", "demo.bodi")), "a demo has no column 'bodi'"),
        (chat(LOOP.replace("demo.body", "demo.__class__.__name__")), "unsafe"),
    ],
)
def test_faults(read, prompt, message):
    with pytest.raises(BenchError, match=message):
        read(MAILS, prompt=prompt, columns=TEAM)


def test_other_wording_is_refused_beside_a_prompt(read, study, tmp_path):
    for options in ({"instruction": "Hi."}, {"demos": POOL}):
        with pytest.raises(BenchError, match=r"--icl-instruction|demos of its own"):
            read(MAILS, prompt=ROUTING, columns=TEAM, **options)
    read(MAILS, prompt=ROUTING, columns=TEAM)
    files = {"queries": tmp_path / "queries.csv", "prompt": tmp_path / "prompt.json", "columns": TEAM}
    for setting, value in (("layout", "completion"), ("system", "Hi.")):
        folder = StudyFolder.open(study.folder, plan=True, model="simulated", **files, **{setting: value})
        with pytest.raises(BenchError, match=f"cannot go with --icl-{setting}"):
            folder.cell(folder.specs[0])


def test_a_name_in_braces_can_be_plain_text(read):
    task = read(MAILS, prompt=chat("Dear {name}: {subject} {body}"), columns=TEAM | {"ignore": "name"}, demo_count=2)
    assert ask(task, [])[0]["content"].startswith("Dear {name}: ")


def test_a_column_called_answer_can_be_an_input(read):
    rows = "question,answer,label\n1+1?,2,right\n1+1?,3,wrong\n"
    prompt = chat("2+2? 4", "right", "2+2? 5", "wrong", "{question} {answer}")
    task = read(rows, prompt=prompt, columns={"answer": "label"})
    assert {ask(task, [], query)[0]["content"]: query.answer for query in task.queries} == {
        "1+1? 2": "right",
        "1+1? 3": "wrong",
    }


def test_any_column_in_a_template(read):
    template = "query = '{subject}: {body}'\nanswer = '{answer} ({subject})'"
    task = read(MAILS, template=template, demos=POOL + "Key,Lost it.,post\n", columns=TEAM)
    assert ask(task, [2]) == chat("Key: Lost it.", "post (Key)", "Fees: Charged {twice}.")
    with pytest.raises(BenchError, match=r"demos\.csv, row 1: no column fills \{subject\}"):
        read(MAILS, template="query = '{subject}: {body}'", demos="body,team\na,post\nb,post\n", columns=TEAM)


def test_an_input_that_no_row_has(read):
    with pytest.raises(BenchError, match=r"the column for \{body\} is empty in every row"):
        read("subject,body,team\nFees,,billing\n", prompt=ROUTING, columns=TEAM)


def test_a_new_question(read):
    task = read(MAILS, prompt=ROUTING, columns=TEAM)
    for question in (
        {"Subject": "Fees", "body": "Charged {twice}."},
        '{"subject": "Fees", "body": "Charged {twice}."}',
    ):
        assert ask(task, [], new_query(task.prompt, (), question))[-1] == ASKED
    assert ask(task, [1, 2], new_query(task.prompt)) == ROUTING
    for question in ("Charged twice.", {"subject": "Fees"}):
        with pytest.raises(BenchError, match="Give each input column"):
            new_query(task.prompt, (), question)

    joined = read(MAILS, columns=TEAM | {"question": "subject,body"})
    assert new_query(joined.prompt, (), {"body": "Torn.", "subject": "Box"}).question == "Box\n\nTorn."
    assert new_query(joined.prompt, (), "Box: torn.").question == "Box: torn."
