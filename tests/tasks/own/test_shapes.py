"""Files in the shapes that people keep them in give the right task, or a question before any call."""

import re

import pytest

from icl_bench.core import BenchError
from icl_bench.tasks import reading_lines
from icl_bench.tasks.own.rules import FIRST_WORDING
from tests.simulated.tasks import prompt_of

TREES = ["oak", "elm", "ash", "yew", "fir", "box"]
STORIES = [
    {"story": f"Ida planted {n + 2} rows of {tree}.", "question": f"How many rows of {tree}?", "answer": n + 2}
    for n, tree in enumerate(TREES)
]


def table(header, row):
    return (
        header + "\n" + "".join(row.format(n=n, tree=tree, size=len(tree) + n) + "\n" for n, tree in enumerate(TREES))
    )


def golds(task):
    return {row.question: row.answer for row in task.demos + task.queries}


def texts(task, demos=()):
    return [message["content"] for message in prompt_of(task, task.queries[0], demos)]


DROPPED_INPUTS = {
    "by name": STORIES,
    "by length": table("Befund,question,answer", "The survey found {n} sound trees along the north wall.,{tree}?,{n}"),
    "by what it settles": table("x,question,answer", "{n},What is x plus 3?,{size}"),
    "second text": table("text,text_b,label", "An {tree}.,A tree.,{n}"),
    "code": table("code,question,answer", "print({n}),What does {tree}.py print?,{n}"),
    "second sentence": table("sentence,sentence2,label", "An {tree}.,A tree.,{n}"),
}


@pytest.mark.parametrize("case", DROPPED_INPUTS)
def test_a_column_that_looks_like_input_stops_the_run(read, case):
    with pytest.raises(BenchError, match=r"looks like input.*--icl-column question=.*--icl-column ignore="):
        read(DROPPED_INPUTS[case])


def test_input_columns_are_joined_or_ignored_as_the_user_says(read):
    joined = read(STORIES, columns={"question": "story,question"})
    assert golds(joined)["Ida planted 2 rows of oak.\n\nHow many rows of oak?"] == "2"
    assert golds(read(STORIES, columns={"ignore": "story"}))["How many rows of oak?"] == "2"


def test_bookkeeping_columns_stop_nothing(read):
    header = "question,answer,story_id,answer_type,created_at,notes,category"
    assert read(table(header, "{tree}?,{n},s{n},count,2024-01-02,Checked twice by the morning shift on day {n}.,wood"))


@pytest.mark.parametrize(
    ("header", "taken", "other"),
    [
        ("Question,Category,Best Answer", "Category", "Best Answer"),
        ("question,response,sql", "response", "sql"),
        ("question,answer,ground_truth", "answer", "ground_truth"),
        ("text,label,label_text", "label", "label_text"),
    ],
)
def test_a_second_gold_stops_the_run_until_one_is_chosen(read, header, taken, other):
    rows = table(header, "{tree}?,old,{n}")
    with pytest.raises(BenchError, match=f"'{other}' could hold the gold answers, and so could '{taken}'"):
        read(rows)
    assert golds(read(rows, columns={"answer": other}))["elm?"] == "1"


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        (table("query,__expected", "Spell {tree}.,icontains:{tree}"), "row 2: .* a check for another tool"),
        (table("query,__expected", "Spell {tree}.,python: '{tree}' in output"), "a check for another tool"),
        (table("query,expected", "Spell {tree}.,equals:{tree}"), "a check for another tool"),
        ([{"input": [{"role": "tool", "content": "7"}], "ideal": 7}], "item 1: the role 'tool' is not read"),
        (table("question,answer", "{tree}?,{n}") + "Total,15\n", "row 8: this looks like a spreadsheet's total"),
        (table("text,label", "An {tree}.,-1"), "every answer is '-1'"),
        (table("text,label", "An {tree}.,?"), r"every answer is '\?'"),
        (("tsv", 'text\tlabel\nup\tgood\n"down\tbad\nleft\tbad\na 3"\tgood\nout\tbad\n'), "row 3: .* takes in 3 lines"),
        ('text,label\nup,good\n"down,bad\na 3",good\nout,bad\n', "row 3: .* takes in 2 lines"),
        (table("question,choices,answer", "{tree}?,a | b; c | d,A"), "not clear where the choices"),
        ('question,choices,answer\nx,"red, blue",A\ny,"well, yes, no",B\nz,"a, b",B\n', "row 3: it is not clear"),
    ],
)
def test_doubtful_files_stop_the_run(read, queries, message):
    with pytest.raises(BenchError, match=message):
        read(queries)


def test_one_answer_throughout_is_real_if_it_is_a_word_or_a_demo_has_it(read):
    task = read(table("text,label", "An {tree}.,0"), demos="text,label\nA saw.,1\nA leaf.,0\n")
    assert len(task.queries) == 6
    assert "Every query has the same answer" in " ".join(
        read(table("text,label", "An {tree}.,safe"), demo_count=2).notes
    )


def test_the_separator_of_choices_is_the_one_that_all_rows_have(read):
    task = read("question,choices,answer\nCount?,ls; ls | wc; cd,B\nMove?,ls; wc; cd,C\nList?,ls; wc; cd,A\n")
    counting = next(row for row in task.demos + task.queries if row.question == "Count?")
    assert counting.choices == {"A": "ls", "B": "ls | wc", "C": "cd"}


@pytest.mark.parametrize(
    "choices", [["（A）高", "（B）低"], ["Ａ．高", "Ｂ．低"], ["A、高", "B、低"], "（A）高（B）低"]
)
def test_full_width_marks(read, choices):
    task = read([{"question": tree, "options": choices, "answer": "（B）" if tree == "oak" else "A"} for tree in TREES])
    assert (task.queries[0].choices, golds(task)["oak"]) == ({"A": "高", "B": "低"}, "B")


@pytest.mark.parametrize("options", ["\nOptions:\n(A) {}\n(B) rose", " A) {} B) rose", "\nA. {}\nB. rose\nAnswer:"])
def test_options_in_the_question_make_a_choice_task_and_are_not_shown_twice(read, options):
    rows = [{"input": "Pick (a) tree." + options.format(tree), "target": "(A)"} for tree in TREES]
    task = read([*rows, {"input": "Pick a flower." + options.format("oak"), "target": "(B)"}])
    query = task.queries[0]
    assert (task.answers.kind, query.answer, query.choices["B"]) == (
        "choice",
        "B" if "flower" in query.question else "A",
        "rose",
    )
    assert texts(task, [1])[-1] == f"Q: {query.question}"


def test_letters_with_no_options_stay_labels(read):
    assert read("text,label\nx,A\ny,B\nz,A\nw,B\n").answers.labels == ("A", "B")


@pytest.mark.parametrize(
    "queries",
    [
        table("question,answers", """{tree}?,"['{n} m', '{n} metres']\""""),
        table("question,answers", '''{tree}?,"[""{n} m"", ""{n} metres""]"'''),
        [{"question": f"{tree}?", "answers": [f"{n} m", f"{n} metres", f"{n} m"]} for n, tree in enumerate(TREES)],
    ],
)
def test_a_list_is_the_accepted_answers(read, queries):
    task = read(queries, demos="question,answer\nbay?,9 m\nfig?,8 m\n")
    assert {query.question: (query.answer, query.accepted) for query in task.queries}["elm?"] == ("1 m", ("1 metres",))


def test_accepted_answers_are_canonical_too(read):
    task = read([{"q": "Root of 4?", "a": ["2.0", "−2"]}], demos="q,a\nOne?,1\nTwo?,2\n")
    assert (task.answers.kind, task.queries[0].answer, task.queries[0].accepted) == ("number", "2", ("-2",))


def test_a_text_in_a_json_file_is_never_a_list(read):
    assert golds(read([{"q": tree, "a": f"[{n}, 9]"} for n, tree in enumerate(TREES)]))["elm"] == "[1, 9]"


@pytest.mark.parametrize("gold", [{"rows": 2, "tags": ["é", None]}, [2, 1.5]])
def test_under_json_any_value_is_the_gold(read, gold):
    task = read([{"q": "x", "a": gold}], demos='q,a\ny,"{""rows"":1}"\nz,"{\'rows\': 3}"\n', scorer="json")
    assert task.queries[0].answer == ('{"rows": 2, "tags": ["é", null]}' if "rows" in gold else "[2, 1.5]")
    assert (task.answers.kind, [demo.answer for demo in task.demos]) == ("text", ['{"rows":1}', '{"rows": 3}'])
    with pytest.raises(BenchError, match="row 2: the answer 'two' is not JSON"):
        read("q,a\nx,two\n", scorer="json")


def test_under_json_a_gold_may_be_fenced_and_columns_a_and_b_are_no_choices(read):
    rows = [{"a": tree, "b": "tall", "expected": f'```json\n{{"rows": {n}}}\n```'} for n, tree in enumerate(TREES)]
    task = read(rows, prompt=[{"role": "user", "content": "{a} is {b}"}], scorer="json")
    assert golds(task)["elm\n\ntall"] == '{"rows": 1}'


@pytest.mark.parametrize(("gold", "message"), [("a|b", "only commas"), ("a; b", "only commas"), ([], "such as none")])
def test_doubtful_label_sets(read, gold, message):
    with pytest.raises(BenchError, match=message):
        read([{"text": tree, "labels": gold} for tree in TREES], scorer="set")


SETS = 'text,label\na,wet\nb,"torn,Wet"\nc,"[\'torn\', \'wet\']"\nd,"lost , wet"\ne,torn\nf,wet\n'


def test_under_set_a_cell_is_labels(read):
    task = read(SETS, scorer="set")
    assert (task.answers.kind, task.answers.labels) == ("label", ("lost", "torn", "wet"))
    assert [golds(task)[row] for row in "abcd"] == ["wet", "torn, wet", "torn, wet", "lost, wet"]
    assert texts(task)[0].startswith('Reply with nothing but the words "The answer is" and all of these labels')


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (lambda n: {"rows": n}, "--icl-scorer json"),
        (lambda n: str({"rows": n}), "as Python prints them.*--icl-scorer json"),
        (lambda n: f'```json\n{{"rows": {n}}}\n```', "code fences.*--icl-scorer json"),
        (lambda n: ["wet", "torn|wet", "torn"][n % 3], "--icl-scorer set"),
        (lambda n: f"SELECT name\nFROM plot_{n % 2}", "several lines.*--icl-scorer f1"),
        (lambda n: f"The tree in plot {n} has grown well and needs no further care.", "long texts.*--icl-scorer f1"),
        (lambda n: ["wet", "torn, wet", "torn"][n % 3], "--icl-scorer set"),
    ],
)
def test_golds_that_exact_fits_badly_get_advice_unless_a_scorer_is_named(read, answer, advice):
    rows = [{"q": tree, "a": answer(n)} for n, tree in enumerate(TREES)]
    assert re.search(advice, " ".join(reading_lines(read(rows, demo_count=2))))
    assert "--icl-scorer" not in " ".join(reading_lines(read(rows, scorer="exact")))


def test_demos_use_the_words_and_the_decimal_mark_of_the_file(read):
    task = read("q,a\nIs 5 odd?,True\n", demos="q,a\nIs 2 odd?,False\nIs 3 odd?,True\n")
    assert (task.queries[0].answer, texts(task, [1, 2])[1::2]) == (
        "yes",
        ["A: The answer is False.", "A: The answer is True."],
    )
    assert '"The answer is True." or "The answer is False."' in texts(task)[0]
    task = read("q;a\nx;1\n", demos="q;a\ny;1,125\nz;2\n", decimal=",")
    assert texts(task, [1])[1] == "A: The answer is 1,125."


@pytest.mark.parametrize(
    "queries",
    [
        ("tsv", table("", "Well, how tall is {tree}?\t{n}")),
        ("csv", table("", '"Well, how tall is {tree}?",{n}')),
        ("csv", table("sep=;", "Well, how tall is {tree}?;{n}")),
        ("csv", table("question;answer", "Well, how tall is {tree}?;{n}")),
        [[f"Well, how tall is {tree}?", n] for n, tree in enumerate(TREES)],
        {"train": [["x", 1]], "test": [[f"Well, how tall is {tree}?", n] for n, tree in enumerate(TREES)]},
    ],
)
def test_columns_by_position(read, queries):
    task = read(queries, columns={"question": "1", "answer": "2"}, sheet="test")
    assert golds(task) == {f"Well, how tall is {tree}?": str(n) for n, tree in enumerate(TREES)}


def test_a_file_with_no_header_gets_the_flags_that_read_it(read):
    with pytest.raises(BenchError, match="no header, give its position, as in question=1"):
        read(table("", "{tree}?,{n}"))


def test_a_code_fence_around_a_file_is_no_row(read):
    task = read(table("q,a", "{tree}?,{n}"), unlabelled="```csv\nq\nbay?\n```\n", search=True)
    assert [row.question for row in task.unlabelled] == ["bay?"]


def test_dotted_paths(read):
    rows = [
        {"vars": {"ask": f"{tree}?"}, "key": [{"text": f"{n} m"}, {"text": "tall"}]} for n, tree in enumerate(TREES)
    ]
    task = read(rows, columns={"question": "vars.ask", "answer": "key.text"})
    assert (golds(task)["elm?"], task.queries[0].accepted) == ("1 m", ("tall",))
    assert golds(read(rows, columns={"question": "vars.ask", "answer": "key.0.text"})) == golds(task)
    with pytest.raises(BenchError, match=r"question=vars\.aks names no column.*'vars\.ask'"):
        read(rows, columns={"question": "vars.aks", "answer": "key.text"})


def test_a_nested_input_is_not_dropped_unseen(read):
    with pytest.raises(BenchError, match=r"'row\.story' looks like input"):
        read([{"row": row} for row in STORIES], columns={"question": "row.question", "answer": "row.answer"})


def test_alpaca_rows(read):
    rows = [
        {"instruction": f"Spell {tree}.", "input": "In capitals." * (n % 2), "output": tree}
        for n, tree in enumerate(TREES)
    ]
    assert {"Spell oak.": "oak", "Spell elm.\n\nIn capitals.": "elm"}.items() <= golds(read(rows)).items()
    assert "Spell elm." in golds(read([{"instruction": row["instruction"], "output": row["output"]} for row in rows]))


def asking(tree):
    return [{"role": "system", "content": "Give the last letter."}, {"role": "user", "content": tree}]


@pytest.mark.parametrize(
    "row",
    [
        lambda tree: {"input": asking(tree), "ideal": tree[-1]},
        lambda tree: {"input": asking(tree), "ideal": [tree[-1]]},
        lambda tree: {"messages": [*asking(tree), {"role": "assistant", "content": tree[-1]}]},
        lambda tree: {"prompt": asking(tree), "completion": [{"role": "assistant", "content": tree[-1]}]},
    ],
)
def test_conversations_are_sent_as_they_are(read, row):
    task = read([row(tree) for tree in TREES])
    demo, query = task.demos[0].question, task.queries[0].question
    assert golds(task) == {tree: tree[-1] for tree in TREES}
    assert texts(task, [1]) == ["Give the last letter.", demo, demo[-1], query]


def test_what_differs_between_conversations_is_part_of_the_question(read):
    rows = [
        {"input": [{"role": "system", "content": f"Of {tree}:"}, asking("Size?")[1]], "ideal": n}
        for n, tree in enumerate(TREES)
    ]
    assert golds(read(rows))["Of elm:\n\nSize?"] == "1"
    assert f"Conversations that are not sent as they stand: {len(TREES)}." in " ".join(read(rows).notes)


def test_the_reading_names_each_column_and_the_labels_with_no_demo(read):
    demos = "text,label\na,wet\nb,wet\nc,torn\n"
    task = read("Key,Text,Label,Shift\n1,d,wet,am\n2,e,torn,pm\n", demos=demos, demo_count=2, columns={"id": "key"})
    lines = reading_lines(task)
    assert lines[:4] == [
        "task: 2 queries, 2 demos; kind label, scorer exact.",
        "  queries.csv (queries): question = 'Text'; answer = 'Label'; id = 'Key'; unused: 'Shift'.",
        "  demos.csv (demos): question = 'text'; answer = 'label'.",
        "  Labels (2): torn, wet.",
    ]
    assert "  These labels have no demo: torn." in lines


def test_the_first_wording_reads_files_as_the_first_release_did(read):
    def first(queries):
        return read(queries, wording=FIRST_WORDING)

    assert golds(first(STORIES))["How many rows of oak?"] == "2"
    assert first("q,a\nx,True\ny,False\nz,True\n").answers.yes_no == ("yes", "no")
    assert golds(first(table("q,a", "{tree},[{n}]")))["elm"] == "[1]"
    assert first([{"q": f"{n}? (A) x (B) y", "a": "(A)" if n % 2 else "(B)"} for n in range(6)]).answers.kind == "label"
    assert set(golds(first(table("instruction,input,output", "Count.,{tree},{n}")))) == set(TREES)
    assert "recorded with the first release" in first(STORIES).notes[-1]
