"""Examples that are written out inside one message."""

import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.runtime import fill
from tests.simulated.tasks import prompt_of, task_of_contents

TICKETS = "text,team\nOdd sum,billing\nNo van,post\nOdd tax,billing\nTorn box,post\n"
POOL = "text,team\nCard lost,billing\n"
MAILS = "subject,body,team\nFees,Odd sum,billing\nVan,No van,post\nTax,Odd tax,billing\nBox,Torn,post\n"
MAIL_POOL = "subject,body,team\nCard,It is lost,billing\n"
FACTS = "text,team\nOdd sum,a sum is odd\nNo van,the van is late\nOdd tax,a tax is odd\nTorn box,a box is torn\n"
FACT_POOL = "text,team\nCard lost,a card is lost\n"
PAIRS = "Input: Fee twice\nOutput: billing\n\nInput: Late again\nOutput: post"
ASK = "Input: {text}\nOutput:"


def user(content):
    return [{"role": "user", "content": content}]


def task_of(folder, prompt, rows=TICKETS, **options):
    options = {"pool": {TICKETS: POOL, MAILS: MAIL_POOL, FACTS: FACT_POOL}[rows], "search": True} | options
    prompt = user(prompt) if isinstance(prompt, str) else prompt
    kind = {"kind": "text"} if rows == FACTS else {}
    return task_of_contents(folder, rows, prompt=prompt, columns={"answer": "team"}, **kind, **options)


def sent(task, demos):
    """The messages, with the query's placeholders left in."""
    query = task.queries[0]
    return prompt_of(task, replace(query, columns={name: f"{{{name}}}" for name in query.columns}), demos)


def text_of(task, demos):
    (message,) = sent(task, demos)
    return message["content"]


# The user's message, and the same with the pool's row as its only demo.
FORMS = {
    "pairs": (
        f"Route it.\n\nExamples:\n\n{PAIRS}\n\nRules:\n- Be brief.\n\n{ASK}",
        f"Route it.\n\nExamples:\n\nInput: Card lost\nOutput: billing\n\nRules:\n- Be brief.\n\n{ASK}",
    ),
    "numbered fields": (
        "Example 1:\nDesk: main\nText: Fee twice\nOutput:\nbilling\n\nExample 2:\nDesk: main\nText: Late again\n"
        "Output:\npost\n\n-Real Data-\nDesk: main\nText: {text}\nOutput:",
        "Example 1:\nDesk: main\nText: Card lost\nOutput:\nbilling\n\n-Real Data-\nDesk: main\nText: {text}\nOutput:",
    ),
    "the query takes the next number": (
        '<< Example 1. >>\nTicket:\nFee twice\n\nRoute:\n```json\n{"team": "billing"}\n```\n\n'
        '<< Example 2. >>\nTicket:\nLate again\n\nRoute:\n```json\n{"team": "post"}\n```\n\n'
        "<< Example 3. >>\nTicket:\n{text}\n\nRoute:\n",
        '<< Example 1. >>\nTicket:\nCard lost\n\nRoute:\n```json\n{"team": "billing"}\n```\n\n'
        "<< Example 2. >>\nTicket:\n{text}\n\nRoute:\n",
    ),
    "indented JSON": (
        'Example 1\nInput: {\n  "note": "Fee twice"\n}\nOutput: {\n  "team": "billing"\n}\n\n'
        'Example 2\nInput: {\n  "note": "Late again"\n}\nOutput: {\n  "team": "post"\n}\n-----\nNow:\ninput: {text}',
        'Example 1\nInput: {\n  "note": "Card lost"\n}\nOutput: {\n  "team": "billing"\n}\n-----\nNow:\ninput: {text}',
    ),
    "one line each": (
        'Text: "Fee twice" → billing\nText: "Late again" → post\nText: "{text}" →',
        'Text: "Card lost" → billing\nText: "{text}" →',
    ),
    "bullets": (
        'Route it.\n- "Fee twice" → billing\n- "Late again" → post\n\nWhich team gets {text}?',
        'Route it.\n- "Card lost" → billing\n\nWhich team gets {text}?',
    ),
    "between rules": (
        "Route it.\n-----\nText: Fee twice\nTeam: billing\nText: Late again\nTeam: post\n-----\nText: {text}\nTeam:",
        "Route it.\n-----\nText: Card lost\nTeam: billing\n-----\nText: {text}\nTeam:",
    ),
    "tags": (
        "<examples>\n<example>\n<note>Fee twice</note>\n<ideal>billing</ideal>\n</example>\n"
        "<example>\n<note>Late again</note>\n<ideal>post</ideal>\n</example>\n</examples>\n\n{text}",
        "<examples>\n<example>\n<note>Card lost</note>\n<ideal>billing</ideal>\n</example>\n</examples>\n\n{text}",
    ),
    "numbered labels": (
        "Q1: Fee twice\nA1: billing\nQ2: Late again\nA2: post\nQ3: {text}\nA3:",
        "Q1: Card lost\nA1: billing\nQ2: {text}\nA2:",
    ),
    "reasoning": (
        "Q: Fee twice\nWhy: Not post.\nA: billing\n\nQ: Late again\nWhy: A parcel.\nA: post\n\nQ: {text}",
        "Q: Card lost\nA: billing\n\nQ: {text}",
    ),
    "a table": (
        "Examples:\n| Ticket | Team |\n|---|---|\n| Fee twice | billing |\n| Late again | post |\n\n{text}",
        "Examples:\n| Ticket | Team |\n|---|---|\n| Card lost | billing |\n\n{text}",
    ),
    "quotes for a label": (
        '"Fee twice"\nTeam: billing\n\n"Late again"\nTeam: post\n\n"{text}"\nTeam:',
        '"Card lost"\nTeam: billing\n\n"{text}"\nTeam:',
    ),
    "after a sketch": (
        f"Input: <text>\nOutput: <team>\n\n{PAIRS}\n\n{ASK}",
        f"Input: <text>\nOutput: <team>\n\nInput: Card lost\nOutput: billing\n\n{ASK}",
    ),
    "Windows lines": (
        f"{PAIRS}\n\n{ASK}".replace("\n", "\r\n"),
        f"Input: Card lost\nOutput: billing\n\n{ASK}".replace("\n", "\r\n"),
    ),
}


@pytest.mark.parametrize(("own", "added"), FORMS.values(), ids=FORMS)
def test_each_form_is_found_and_a_new_demo_takes_it(tmp_path, own, added):
    task = task_of(tmp_path, own)
    assert [(demo.question, demo.answer) for demo in task.demos] == [("Fee twice", "billing"), ("Late again", "post")]
    assert text_of(task, [1, 2]) == own
    assert text_of(task, [3]) == added
    assert "holds 2 examples, from 'Fee twice' -> " in " ".join(task.notes)


def test_numbers_follow_the_order_and_a_heading_goes_with_the_last_demo(tmp_path):
    own = 'Route it.\n\nHere are some examples:\n1. "Fee 1 twice" -> billing\n2. "Late" -> post\n\nTicket: {text}'
    task = task_of(tmp_path, own)
    assert '\n1. "Late" -> post\n2. "Fee 1 twice" -> billing\n' in text_of(task, [2, 1])
    assert text_of(task, []) == "Route it.\n\nTicket: {text}"


def test_answers_may_have_blank_lines(tmp_path):
    own = (
        "Text: Fee\nFacts: a fee\n\nit is high\n\nText: Late\nFacts: a van\n\nit is late\n\nNow this one.\nText: {text}"
    )
    task = task_of(tmp_path, own, FACTS)
    assert [demo.answer for demo in task.demos] == ["a fee\n\nit is high", "a van\n\nit is late"]
    assert text_of(task, [3]) == "Text: Card lost\nFacts: a card is lost\n\nNow this one.\nText: {text}"


@pytest.mark.parametrize(
    ("example", "added"),
    [
        ("Body: {0} it is\nSubject: {0}\nTeam: {1}", "Body: It is lost\nSubject: Card\nTeam: billing"),
        ("Title: {0}\nMail: {0} it is\nTeam: {1}", "Title: Card\nMail: It is lost\nTeam: billing"),
        ("Mail: {0}\nTeam: {1}", "Mail: Card\nIt is lost\nTeam: billing"),
        ("From: {0}@x\nSubject: {0}\nBody: {0}!\nTeam: {1}", "Subject: Card\nBody: It is lost\nTeam: billing"),
    ],
)
def test_inputs_are_matched_to_columns_by_name_or_else_by_place(tmp_path, example, added):
    own = "Examples:\n{}\n\nSubject: {{subject}}\nBody: {{body}}"
    written = f"{example.format('Fee', 'billing')}\n\n{example.format('Late', 'post')}"
    assert text_of(task_of(tmp_path, own.format(written), MAILS), [3]) == own.format(added)


def test_examples_may_stand_in_a_part_of_the_system_message(tmp_path):
    def prompt(examples):
        part = {"type": "text", "text": f"Route it.{examples}", "cache_control": {"type": "ephemeral"}}
        return [{"role": "system", "content": [{"type": "text", "text": "Hello."}, part]}, *user("{text}")]

    task = task_of(tmp_path, prompt(f"\n\n{PAIRS}"))
    assert sent(task, [1, 2]) == prompt(f"\n\n{PAIRS}")
    assert sent(task, []) == prompt("")


def test_examples_keep_their_form_where_the_reply_has_a_schema(tmp_path):
    schema = {"type": "object", "properties": {"team": {"enum": ["billing", "post"]}}}
    form = {"type": "json_schema", "json_schema": {"name": "route", "schema": schema}}
    task = task_of(tmp_path, {"messages": user(f"{PAIRS}\n\n{ASK}"), "response_format": form})
    assert text_of(task, [2, 3]) == f"Input: Late again\nOutput: post\n\nInput: Card lost\nOutput: billing\n\n{ASK}"


@pytest.mark.parametrize(
    "text",
    [
        "billing: about money\npost: about parcels",
        "Teams, with examples:\n- billing -> fees and refunds\n- post -> vans",
        "Team: billing\nMeaning: money\n\nTeam: post\nMeaning: parcels",
        "Meaning: money\nTeam: billing\n\nMeaning: parcels\nTeam: post",
        "Input: <text>\nOutput: <label>",
        "Example:\nInput: some ticket\nOutput: billing | post",
        "Input: a ticket\nOutput: one of billing, post",
        "- If it is about money -> billing\n- If it is about a van -> post",
        "- refunds and fees -> billing\n- vans and boxes -> post",
        'Keywords:\n- "late fee" -> billing\n- "lost box" -> post',
        'Examples of wrong answers:\n- "Fee twice" -> post\n- "Late again" -> billing',
        "Input: A ticket from a customer.\nOutput: The word billing or the word post.",
        "Guidelines, for example:\n- Refunds -> billing\n- Lost boxes -> post",
        "The chat so far:\nInput: Who has fees?\nOutput: billing\nInput: And vans?\nOutput: post",
        'Examples:\n{"text": "Fee twice", "team": "billing"}\n{"text": "Late again", "team": "post"}',
        "Example output:\nReasoning: It is money.\nTeam: billing",
        "Tools:\nName: bill\nInput: Fee\nOutput: billing\n\nName: mail\nInput: Van\nOutput: post",
        "Q: Who are we?\nA: A shop.\n\nQ: Where?\nA: In Bern.",
    ],
)
def test_what_only_looks_like_examples_is_left_alone(tmp_path, text):
    task = task_of(tmp_path, f"{text}\n\n{ASK}")
    assert (task.demos, task.prompt.examples) == ((), None)
    assert text_of(task, []) == f"{text}\n\n{ASK}"
    assert "No demos were found" in " ".join(task.notes)


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        ("Example:\nInput: Fee twice\nOutput: billing", "one example"),
        (f"{PAIRS}\n\nHarder ones:\n\n{PAIRS}", "other text stands between"),
    ],
)
def test_examples_that_cannot_be_tested_stay_and_new_demos_follow_them(tmp_path, examples, cause):
    task = task_of(tmp_path, f"{examples}\n\n{ASK}")
    assert not task.demos
    assert cause in " ".join(task.notes)
    assert text_of(task, []) == f"{examples}\n\n{ASK}"
    assert text_of(task, [1]).startswith(examples)
    assert text_of(task, [1]).endswith(f"Input: Card lost\nOutput: billing\n\n{ASK}")


def test_a_file_of_demos_follows_the_examples(tmp_path):
    task = task_of(tmp_path, f"{PAIRS}\n\n{ASK}", demos=POOL + "Wet box,post\n")
    assert text_of(task, [2]) == f"{PAIRS}\n\nInput: Wet box\nOutput: post\n\n{ASK}"
    assert "give that file as --icl-pool" in " ".join(task.notes)


def test_an_earlier_recording_keeps_its_requests(tmp_path):
    task = task_of(tmp_path, f"{PAIRS}\n\n{ASK}", wording=2)
    assert task.prompt.examples is None
    assert sent(task, [1])[-1]["content"] == f"{PAIRS}\n\n{ASK}"


PIECES = [
    *(PAIRS, PAIRS, ASK, "Input: Fee", "Output: post", "Output:", "Why: so", '- "Fee 2" -> billing', '2. "a b" → post'),
    *("Example 1:", "Example 2:", "Example 3:", "Examples:", "<example>", "</example>", "<q>Fee</q><a>post</a>"),
    *("---", "```", "{", "}", "{<number>}", "{<examples>}", "{text}", "Be brief.", "| Fee | post |"),
]
LINES = st.tuples(st.sampled_from(PIECES), st.sampled_from(["\n", "\n", "\n\n", "\n\n", " \n", "\r\n", " "]))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(LINES.map("".join), max_size=12).map("".join), st.booleans())
def test_whatever_the_message_todays_request_is_the_users(tmp_path_factory, text, is_system):
    prompt = [{"role": "system", "content": f".{text}"}, *user("{text}")] if is_system else user(f"{text}\n{ASK}")
    task = task_of(tmp_path_factory.mktemp("task"), prompt)
    query = task.queries[0]
    own = [message | {"content": fill(message["content"], query.columns)} for message in prompt]
    assert prompt_of(task, query, range(1, len(task.demos) + 1)) == own


@pytest.mark.parametrize(
    "piece", ["Input: a\n", "a: ", " ", "\n", "<a>b</a>", '"a" -> ', "-", "| a ", "Q: a\nA: b\nc\n"]
)
def test_a_long_message_is_read_quickly(tmp_path, piece):
    started = time.process_time()
    task_of(tmp_path, f"{PAIRS}\n{piece * (100_000 // len(piece))}\n{ASK}")
    assert time.process_time() - started < 5
