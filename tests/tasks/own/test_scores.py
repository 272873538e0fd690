"""From files as people keep them to a score: the reader, the wording and the scorer together."""

import json
from statistics import mean

import pytest

from icl_bench.core import Reply
from icl_bench.grading.grader import Grader

NUMBERS = range(2, 10)


def rows(row):
    return [row(n) for n in NUMBERS]


def lines(header, line):
    return "\n".join([header, *rows(line)])


def profile(n, wrong_fields=0):
    """An object of 25 fields."""
    return {f"field_{field}": -1 if field < wrong_fields else n * field for field in range(25)}


PROFILES = rows(lambda n: {"q": f"Order {n}", "a": json.dumps(profile(n), indent=2)})
QUERIES_IN_SQL = rows(lambda n: {"q": f"Sizes in hall {n}?", "a": f"SELECT size\nFROM hall_{n}"})
SUMMARIES = rows(lambda n: {"q": f"Sum up day {n}.", "a": f"The shop was open. It sold {n} lamps."})
FAULTS = lines("text,label", lambda n: f"Crate {n}," + ["wet", '"torn, wet"', "torn", '"torn, wet"'][n % 4])
SUMS_IN_CHINESE = lines("question,answer", lambda n: f"{n}的两倍是多少？,{2 * n}")

# The file, its options, the reply to row n, and the mean score. Each question holds its n.
CASES = {
    "one error object for all JSON golds": (PROFILES, {}, lambda n: '{\n  "error": "busy"\n}', 0),
    "the same under json": (PROFILES, {"scorer": "json"}, lambda n: '{\n  "error": "busy"\n}', 0),
    "24 fields of 25": (PROFILES, {"scorer": "json"}, lambda n: json.dumps(profile(n, wrong_fields=1)), 0.96),
    "fenced JSON in another layout": (PROFILES, {}, lambda n: f"```json\n{json.dumps(profile(n))}\n```", 1),
    "SQL with a right first line": (QUERIES_IN_SQL, {}, lambda n: "The answer is SELECT size\nFROM shed", 0),
    "fenced SQL": (QUERIES_IN_SQL, {}, lambda n: f"```sql\nSELECT size FROM hall_{n};\n```", 1),
    "a right first sentence": (SUMMARIES, {}, lambda n: "The answer is The shop was open. It sold nothing.", 0),
    "a right summary": (SUMMARIES, {}, lambda n: f"The answer is The shop was open. It sold {n} lamps.", 1),
    "0 for tiny numbers": (lines("q,a", lambda n: f"{n} nF in farads?,{n}e-9"), {}, lambda n: "The answer is 0.", 0),
    "tiny numbers": (lines("q,a", lambda n: f"{n} nF in farads?,{n}e-9"), {}, lambda n: f"The answer is {n}e-9.", 1),
    "labels in another order": (
        FAULTS,
        {"scorer": "set"},
        lambda n: "The answer is " + ["wet", "wet, torn", "torn", "wet, torn"][n % 4],
        1,
    ),
    "the second accepted answer": (
        lines("question,answers", lambda n: f"""A size next to {n} cm?,"['{n - 1} cm', '{n + 1} cm']\""""),
        {},
        lambda n: f"The answer is {n + 1} cm.",
        1,
    ),
    "a decimal comma": (
        lines("question;answer", lambda n: f"Wie viele Meter sind {n} km?;{n}.000"),
        {"decimal": ","},
        lambda n: f"The answer is {n}.000.",
        1,
    ),
    "the template's cue inside a sentence": (
        lines("question,A,B,answer", lambda n: f"{n}是什么数？,双数,单数,{'AB'[n % 2]}"),
        {"template": 'query = "题目：{question} {choices}"\nanswer = "答案是{answer}。"'},
        lambda n: f"因此答案是{'AB'[n % 2]}。",
        1,
    ),
    "a run-on with a wide colon": (
        SUMS_IN_CHINESE,
        {"template": 'query = "题目: {question}"\nanswer = "答案是{answer}。"'},
        lambda n: f"答案是{2 * n}。\n\n题目：50的两倍是多少？\n答案是100。",
        1,
    ),
    "True and False": (
        lines("question,answer", lambda n: f"{n} is even.,{n % 2 == 0}"),
        {},
        lambda n: f"The answer is {n % 2 == 0}.",
        1,
    ),
    "golds such as (B)": (
        {"examples": rows(lambda n: {"input": f"Is {n}\n(A) even\n(B) odd", "target": f"({'AB'[n % 2]})"})},
        {},
        lambda n: f"The answer is {['(A) even', '(B) odd'][n % 2]}.",
        1,
    ),
    "options with wide marks": (
        rows(lambda n: {"question": f"{n}是？", "options": ["（A）双数", "（B）单数"], "answer": "AB"[n % 2]}),
        {},
        lambda n: f"The answer is {['双数', '单数'][n % 2]}.",
        1,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_mean_score(read, case):
    queries, options, reply_to, expected = CASES[case]
    task = read(queries, demo_count=2, **options)
    grader = Grader(task)
    replies = [reply_to(next(n for n in NUMBERS if str(n) in query.question)) for query in task.queries]

    scores = [grader.score(query, Reply(reply, "stop")) for query, reply in zip(task.queries, replies, strict=True)]

    assert mean(score.value for score in scores) == pytest.approx(expected)
    assert {score.status for score in scores} == {"right" if expected else "wrong"}
