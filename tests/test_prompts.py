"""Released prompt text. A change that breaks these tests orphans users' recordings."""

import hashlib

import pytest

from icl_bench.core import Row, Template
from icl_bench.engine.roles import TaskSource
from icl_bench.prompts import Prompter
from icl_bench.store.runs import Settings
from icl_bench.tasks.datasets import new_demo
from tests.simulated.tasks import make_task, with_fields

QUERY = Row("1", "Two and two?", "4")
TASK = make_task(
    "sums",
    "number",
    (QUERY,),
    (new_demo("One and one?", "2", "1 + 1 = 2."), new_demo("Five less two?", "3", "5 - 2 = 3.")),
)
PLAIN_TEXT = (
    "Q: One and one?\nA: 1 + 1 = 2. The answer is 2.\n\n"
    "Q: Five less two?\nA: 5 - 2 = 3. The answer is 3.\n\nQ: Two and two?\nA:"
)


def turns(prompt):
    return [(message["role"], message["content"]) for message in prompt]


def test_chat():
    assert turns(Prompter(TASK, "cot", "chat", "Be brief.").prompt(QUERY, [2])) == [
        ("system", "Be brief."),
        ("user", "Q: Five less two?"),
        ("assistant", "A: 5 - 2 = 3. The answer is 3."),
        ("user", "Q: Two and two?"),
    ]


def test_single_and_completion():
    assert turns(Prompter(TASK, "cot", "single").prompt(QUERY, [1, 2])) == [("user", PLAIN_TEXT)]
    assert Prompter(TASK, "cot", "completion").prompt(QUERY, [1, 2]) == PLAIN_TEXT


def test_the_retest_changes_the_labels_alone():
    retest = Prompter(TASK, "cot", "completion", retest=True).prompt(QUERY, [1, 2])

    assert retest == PLAIN_TEXT.replace("Q:", "Question:").replace("A:", "Answer:")


def test_standard_with_choices_and_an_instruction():
    choices = {"A": "red", "B": "blue"}
    task = make_task("hues", "choice", (), (new_demo("The sky?", "B", "Look up.", choices),), instruction="Pick one.")

    assert Prompter(task, "standard", "completion").prompt(Row("1", "Blood?", "A", choices=choices), [1]) == (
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
    task = with_fields(TASK, kind=kind, labels=("ham", "spam") * (kind == "label"))

    for strategy, lead in (("cot", "Reason step by step, then end with"), ("standard", "Reply with nothing but")):
        assert turns(Prompter(task, strategy, "chat").prompt(QUERY, [])) == [
            ("user", f"{lead} {closing}\n\nQ: Two and two?")
        ]


def test_a_template_adds_no_word_of_ours_and_keeps_braces():
    prompter = Prompter(
        with_fields(TASK, template=Template("Sum: {question}", '{"sum": {answer}}', "")), "standard", "chat"
    )
    query = Row("1", "What is {answer}?", "4")

    assert [text for _, text in turns(prompter.prompt(query, [1]))] == [
        "Sum: One and one?",
        '{"sum": 2}',
        "Sum: What is {answer}?",
    ]
    assert turns(prompter.prompt(query, [])) == [("user", "Sum: What is {answer}?")]


@pytest.mark.parametrize(
    ("prompt", "layout", "draw", "canonical"),
    [
        (
            [{"role": "user", "content": 'é "x"\n'}],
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
def test_the_digest_of_a_request(prompt, layout, draw, canonical):
    request = Settings("run", "m", layout).request(prompt, draw)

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
