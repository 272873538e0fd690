"""Released prompt text. A change that breaks these tests orphans users' recordings."""

import hashlib
from dataclasses import replace

import pytest

from icl_bench.core import Answers, Demos, Model, Prompt, Recipe, Row, Template
from icl_bench.engine.requests import Requests
from icl_bench.engine.roles import TaskSource
from icl_bench.store.runs import Settings

QUERY = Row("1", "Two and two?", "4")
DEMOS = Row("a", "One and one?", "2", "1 + 1 = 2."), Row("b", "Five less two?", "3", "5 - 2 = 3.")
SUMS = Prompt(Answers("number"), strategy="cot")
PLAIN_TEXT = (
    "Q: One and one?\nA: 1 + 1 = 2. The answer is 2.\n\n"
    "Q: Five less two?\nA: 5 - 2 = 3. The answer is 3.\n\nQ: Two and two?\nA:"
)


def sent(prompt, demos, query=QUERY):
    """The text, or the role and the content of each message."""
    body = Requests(Recipe(Model("m"), prompt, Demos())).request(query, demos).body
    return body.get("prompt") or [(message["role"], message["content"]) for message in body["messages"]]


def test_chat():
    assert sent(replace(SUMS, system="Be brief."), DEMOS[1:]) == [
        ("system", "Be brief."),
        ("user", "Q: Five less two?"),
        ("assistant", "A: 5 - 2 = 3. The answer is 3."),
        ("user", "Q: Two and two?"),
    ]


def test_single_and_completion():
    assert sent(replace(SUMS, layout="single"), DEMOS) == [("user", PLAIN_TEXT)]
    assert sent(replace(SUMS, layout="completion"), DEMOS) == PLAIN_TEXT


def test_the_retest_changes_the_labels_alone():
    retest = sent(replace(SUMS, layout="completion", retest=True), DEMOS)

    assert retest == PLAIN_TEXT.replace("Q:", "Question:").replace("A:", "Answer:")


def test_standard_with_choices_and_an_instruction():
    choices = {"A": "red", "B": "blue"}
    prompt = Prompt(Answers("choice"), "Pick one.", layout="completion")

    assert sent(prompt, [Row("a", "The sky?", "B", "Look up.", choices)], Row("1", "Blood?", "A", choices=choices)) == (
        "Pick one.\n\nQ: The sky? Answer Choices: (A) red (B) blue\nA: The answer is (B).\n\n"
        "Q: Blood? Answer Choices: (A) red (B) blue\nA:"
    )


@pytest.mark.parametrize(
    ("kind", "closing"),
    [
        ("number", 'the sentence "The answer is <number>."'),
        ("choice", 'the sentence "The answer is (<letter>)."'),
        ("yesno", 'the sentence "The answer is yes." or "The answer is no."'),
        ("label", 'the words "The answer is" and one of these labels: ham, spam'),
        ("text", 'the words "The answer is" and your answer.'),
    ],
)
def test_no_demos(kind, closing):
    answers = Answers(kind, labels=("ham", "spam") * (kind == "label"))

    for strategy, lead in (("cot", "Reason step by step, then end with"), ("standard", "Reply with nothing but")):
        assert sent(Prompt(answers, strategy=strategy), []) == [("user", f"{lead} {closing}\n\nQ: Two and two?")]


def test_a_template_adds_no_word_of_ours_and_keeps_braces():
    prompt = Prompt(Answers("number"), template=Template("Sum: {question}", '{"sum": {answer}}', ""))
    query = Row("1", "What is {answer}?", "4")

    assert [text for _, text in sent(prompt, DEMOS[:1], query)] == [
        "Sum: One and one?",
        '{"sum": 2}',
        "Sum: What is {answer}?",
    ]
    assert sent(prompt, [], query) == [("user", "Sum: What is {answer}?")]


@pytest.mark.parametrize(
    ("question", "layout", "draw", "canonical"),
    [
        (
            'é "x"\n',
            "chat",
            0,
            '/chat/completions\n0\n{"max_tokens":512,"messages":[{"content":"\\u00e9 \\"x\\"\\n","role":"user"}],'
            '"model":"m","temperature":0.0}',
        ),
        (
            "Hi",
            "completion",
            3,
            '/completions\n3\n{"max_tokens":512,"model":"m","prompt":"Hi","stop":["\\nQ:","\\nQuestion:"],'
            '"temperature":0.7}',
        ),
    ],
)
def test_the_digest_of_a_request(question, layout, draw, canonical):
    model = Model("m", Settings("run", "m", layout).parameters)
    prompt = Prompt(Answers("text"), template=Template("{question}", "{answer}", ""), layout=layout)

    request = Requests(Recipe(model, prompt, Demos())).request(Row("1", question, ""), [], draw)

    assert request.digest() == hashlib.sha256(canonical.encode()).hexdigest()[:32]


@pytest.mark.parametrize(
    ("name", "digest"), [("synthetic_arithmetic", "06b807f1d602"), ("synthetic_coin_flip", "c9bd60542d70")]
)
def test_the_synthetic_tasks_keep_their_text(name, digest):
    task = TaskSource(name).task
    texts = [f"{d.question} {d.rationale} {d.answer}" for d in task.demos] + [
        f"{q.id} {q.question}" for q in task.queries
    ]

    assert hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12] == digest
