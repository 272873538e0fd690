"""Prompt files in the habits of public projects send what their own programs would."""

import json
from string import Template

import jinja2
import pytest

from icl_bench.core import BenchError, Demos, Model, Recipe
from icl_bench.engine.requests import Requests
from icl_bench.tasks.placeholders import is_jinja

TEXT = 'Charged {twice} & <b>"$5"</b> for {{ this }} \\n 100%'
ROW = {"text": TEXT}
RICH = {"text": TEXT, "vip": False, "orders": [{"item": "lamp"}, {"item": "rug"}]}


def said(*texts, system=None):
    turns = [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]
    return {"messages": [{"role": "system", "content": system}] * bool(system) + turns}


def rows_like(row):
    first, *_ = row
    return [row | {first: row[first] + " again" * n, "label": ["billing", "post"][n % 2]} for n in range(6)]


def todays_request(task):
    query = next(query for query in task.queries if "again" not in query.question)
    model = Model(task.prompt.request.get("model", ""), task.prompt.request)
    body = Requests(Recipe(model, task.prompt, Demos())).request(query, task.demos).body
    return {name: value for name, value in body.items() if value != ""}


def formatted(*texts, system=None, row=ROW):
    expected = said(*(text.format(**row) for text in texts), system=system and system.format(**row))
    return "json", json.dumps(said(*texts, system=system)), row, expected


def by_jinja(suffix, text, row=ROW):
    return suffix, text, row, said(jinja2.Template(text, keep_trailing_newline=True).render(row))


def by_hand(suffix, content, expected, row=ROW):
    return suffix, content if isinstance(content, str) else json.dumps(content), row, expected


def lang(kind, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "prompts", kind], "kwargs": kwargs}


SCHEMA = {"name": "route", "schema": {"type": "object", "properties": {"label": {"type": "string"}}}}
PROMPTY = """---
name: Route
description: Picks a team
model:
  api: chat
  configuration: {type: azure_openai, azure_deployment: small, api_key: hush}
  parameters: {max_tokens: 20, temperature: 0.2}
sample: {text: Hello}
---
System:
Name the team, as {team}.

# user[name="kim"]:
Lost it.

assistant:
post

user:
{{text}}
"""
GITHUB = f"""name: Route
description: Picks a team
model: openai/small
modelParameters: {{maxTokens: 30, topP: 0.9}}
responseFormat: json_schema
jsonSchema: |-
  {json.dumps(SCHEMA)}
messages:
  - role: user
    content: |
      Route: {{{{text}}}}
testData: [{{text: Hi, expected: post}}]
evaluators: [{{name: same, uses: github/similarity}}]
"""
DOLLARS = "Refunds stop at $$50.\nTicket: $text\nOnce more: ${text}"
PERCENTS = "Be 100%% sure.\nTicket: %(text)s"
FILES = {
    "format string with a JSON example": formatted("Ticket: {text}", system='Do not write:\n{{\n  "a": {{"b": 1}}\n}}'),
    "format string with JSON demos": formatted(
        "Late", '{{"label": "post"}}', "Fee", '{{"label": "billing"}}', "{text}"
    ),
    "format string inside JSON": formatted('{{"ticket": "{text}", "tags": {{}}}}'),
    "format string with a box": formatted("{text}\nEnd with \\boxed{{}}, and no {{extra words}}."),
    "format string with a price": formatted("{text} costs ${price}", row=ROW | {"price": "4.50"}),
    "string.Template": by_hand("txt", DOLLARS, said(Template(DOLLARS).substitute(ROW))),
    "percent format": by_hand("txt", PERCENTS, said(PERCENTS % ROW)),
    "JavaScript literal": by_hand("json", said("Over $5? ${row.text}"), said(f"Over $5? {TEXT}"), {"row.text": TEXT}),
    "plain text": by_jinja("txt", "Name the team.\nTicket: {{text}}\nTeam:\n"),
    "Markdown with rules": by_jinja("md", "# Task\n\nRoute it.\n\n---\n\n{{ text }}\n\n---\n"),
    "Jinja comment": by_jinja("j2", "{# keep it short -#}\nTicket:\n  {{- text }}\nReply {team}.\n"),
    "Jinja raw block": by_jinja("jinja", "{% raw %}Skip {{ tags }}.{% endraw %} {{ text }}"),
    "Jinja filter": by_jinja("txt", "{{ text | upper | truncate(20) }}"),
    "Jinja logic": by_jinja(
        "j2", "{% if vip %}First! {% endif %}{{ text }}{% for o in orders %}\n- {{ o.item }}{% endfor %}", RICH
    ),
    "Jinja default": by_jinja("j2", "{{ tone | default('Calmly') }}: {{ text }}"),
    "Nunjucks in JSON": by_hand("json", '[{"role": "user", "content": {{ text | dump }}}]', said(TEXT)),
    "promptfoo text": by_hand("txt", "Route: {{text}}\n---\nWhich team? {{text}}\n", said(f"Route: {TEXT}")),
    "triple braces": by_hand("json", said("{{! a note }}Ticket: {{{text}}}"), said(f"Ticket: {TEXT}")),
    "name with a space": by_hand("json", said("<{{ticket text}}>"), said(f"<{TEXT}>"), {"ticket text": TEXT}),
    "name with a hyphen": by_hand("json", said("<{{ ticket-text }}>"), said(f"<{TEXT}>"), {"ticket-text": TEXT}),
    "Semantic Kernel": by_hand("txt", "Route {{$text}}", said(f"Route {TEXT}")),
    "Go template": by_hand("tmpl", "Route {{ .Text }}", said(f"Route {TEXT}")),
    "Handlebars": by_hand(
        "hbs",
        "{{#if vip}}First{{else}}Later{{/if}}: {{text}}\n{{#each orders}}\n{{@index}} {{item}}\n{{/each}}\n",
        said(f"Later: {TEXT}\n0 lamp\n1 rug\n"),
        RICH,
    ),
    "Mustache": by_hand(
        "json",
        said("{{#text}}Ticket: {{text}}{{/text}}{{#orders}} {{item}}{{/orders}}", system="{{^vip}}No rush.{{/vip}}"),
        said(f"Ticket: {TEXT} lamp rug", system="No rush."),
        RICH,
    ),
    "Prompty": by_hand(
        "prompty",
        PROMPTY.replace("\n", "\r\n").replace("user:", "user:\nOdd sum.\nassistant:\nbilling\nuser:"),
        {"model": "small", "max_tokens": 20, "temperature": 0.2}
        | {
            "messages": [
                {"role": "system", "content": "Name the team, as {team}."},
                {"role": "user", "name": "kim", "content": "Lost it."},
                *said("", "post", "Odd sum.", "billing", TEXT)["messages"][1:],
            ]
        },
    ),
    "Prompty 2": by_hand(
        "prompty",
        "---\nmodel: {id: small, options: {maxOutputTokens: 9}}\ntemplate: mustache\n---\nRoute.\nuser:\n{{text}}",
        {"model": "small", "max_tokens": 9} | said(TEXT, system="Route."),
    ),
    "front matter": by_hand(
        "md", "---\ntitle: Route\ntemperature: 0\n---\n\n{{text}}\n", {"temperature": 0} | said(f"{TEXT}\n")
    ),
    "GitHub": by_hand(
        "prompt.yml",
        GITHUB,
        {"model": "openai/small", "max_tokens": 30, "top_p": 0.9}
        | {"response_format": {"type": "json_schema", "json_schema": SCHEMA}}
        | said(f"Route: {TEXT}\n"),
    ),
    "SDK arguments": by_hand(
        "json",
        {"model": "small", "api_key": "hush", "base_url": "hush", "timeout": 3, "extra_headers": {"X-Key": "hush"}}
        | said("{text}")
        | {"extra_body": {"top_k": 4}},
        {"model": "small"} | said(TEXT) | {"top_k": 4},
    ),
    "role spellings": by_hand(
        "yaml", "- {role: System, content: Route.}\n- {role: human, content: '{text}'}", said(TEXT, system="Route.")
    ),
    "role pairs": by_hand("json", [["system", "Route."], ["human", "{text}"]], said(TEXT, system="Route.")),
    "LangChain": by_hand(
        "yaml",
        "_type: prompt\npartial_variables: {tone: calm}\ntemplate: 'Be {tone}, say {{team}}: {text}'",
        said(f"Be calm, say {{team}}: {TEXT}"),
    ),
    "LangChain few-shot": by_hand(
        "json",
        {
            "_type": "few_shot",
            "prefix": "Name the team.",
            "example_prompt": {"_type": "prompt", "template": "Ticket: {text}\nTeam: {team}"},
            "examples": [{"text": "Lost it.", "team": "post"}, {"text": "Odd sum.", "team": "billing"}],
            "suffix": "Ticket: {text}\nTeam:",
        },
        said(
            f"Name the team.\n\nTicket: Lost it.\nTeam: post\n\nTicket: Odd sum.\nTeam: billing\n\n"
            f"Ticket: {TEXT}\nTeam:"
        ),
    ),
    "LangChain hub": by_hand(
        "json",
        lang(
            "ChatPromptTemplate",
            messages=[
                lang("SystemMessagePromptTemplate", prompt=lang("PromptTemplate", template="Route.")),
                lang("HumanMessagePromptTemplate", prompt=lang("PromptTemplate", template="{text}")),
            ],
        ),
        said(TEXT, system="Route."),
    ),
}
WITH_LOGIC = ("Jinja filter", "Jinja logic", "Jinja default", "Handlebars", "Mustache")


@pytest.mark.parametrize("habit", FILES)
def test_a_file_sends_its_own_bytes(read, habit):
    suffix, content, row, expected = FILES[habit]
    task = read(rows_like(row), prompt=(suffix, content), search=True)
    assert json.dumps(todays_request(task)) == json.dumps(expected)
    assert "hush" not in repr(task)
    assert is_jinja(str(task.prompt.chat)) == (habit in WITH_LOGIC)  # only plain placeholders can be exported


@pytest.mark.parametrize(("cell", "shown"), [("0", ""), ("1", "!"), ("FALSE", ""), ("True", "!"), ("", "")])
@pytest.mark.parametrize("condition", ["{{#if vip}}!{{/if}}", "{{#vip}}!{{/vip}}", "{% if vip %}!{% endif %}"])
def test_a_condition_reads_a_cell_as_a_value(read, condition, cell, shown):
    rows = f"text,vip,label\n42,{cell},post\n" + "".join(f"again {n},1,{'ab'[n % 2]}\n" for n in range(4))
    task = read(rows, prompt=said("{{text}}" + condition), search=True)
    assert todays_request(task) == said("42" + shown)


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("txt", "{{text}} {{customer name}}", "nothing fills {{customer name}}.*'ignore=customer name'"),
        ("txt", "{{text}} {{#if vip}}!{{/if}}", "nothing fills {{vip}}"),
        ("txt", "{{text}} {% if vip %}!{% endif %}", "nothing fills {{vip}}"),
        ("txt", "{{text}} {{#if text}}!", "not valid Mustache or Handlebars"),
        ("txt", "{{text}} {{> rules}}", "a partial"),
        ("txt", "{{text}} {{#if text}}{{shout text}}{{/if}}", "nothing fills {{shout}}"),
        ("txt", "{{ text | shout }}", "not valid Jinja .*shout"),
        ("txt", "{{ text.size.unit | upper }}", "item 1: The template in the prompt file fails"),
        ("txt", '{{text}} as {{"team": 1}}', "not valid Jinja"),
        ("txt", '{text} as {{"team": 1}} or {"team": 2}', "some braces are doubled"),
        ("txt", "{text} {{{text}}}", "a value in braces to Python"),
        ("txt", "{text} {row['tone']}", r"nothing fills \{row\['tone'\]\}"),
        ("txt", "{text} ${text}", r"beside placeholders that have no \$"),
        ("txt", "${text} ${tone}", r"nothing fills \$\{tone\}"),
        ("txt", "${text} ${text.trim()}", "more than a column's name"),
        ("txt", "{{text}} is {{label}}", "would give the answer away"),
        ("txt", '{text} as {{"of": "{{text}}"}}', "meant as plain text"),
        ("txt", " \n", "it is empty"),
        ("py", "PROMPT = '{text}'", "not read as a prompt"),
        ("json", json.dumps(said("At {{shop}}", "post", "b", "billing", "{{text}}")), "{{shop}} stands in a demo"),
        ("json", '[{% if a %}{"role": "user"}{% endif %}]', "line 1: .* only once it is rendered"),
        ("yaml", "- role: user\n  content: {{text}}", "line 2: .* only once it is rendered"),
        ("yaml", "prompts: ['{{text}}']", "lists prompts"),
        ("yaml", "_type: prompt\ntemplate: '{{text}} {text}'", "meant as plain text"),
        ("yaml", "_type: few_shot\nexample_selector: {}", "only text templates"),
        ("prompty", "---\nname: a\nuser:\n{{text}}", "between two lines of ---"),
        ("prompty", "{% for m in past %}\n{{m.role}}:\n{{m.text}}\n{% endfor %}\nuser:\n{{text}}", "a row's history"),
    ],
)
def test_what_cannot_be_rendered_stops_the_run(read, suffix, content, message):
    with pytest.raises(BenchError, match=message):
        read(rows_like(ROW), prompt=(suffix, content), search=True)


def test_the_examples_of_a_few_shot_prompt_are_its_demos(read):
    suffix, content, row, _ = FILES["LangChain few-shot"]
    task = read(rows_like(row), prompt=(suffix, content), search=True)
    assert [(demo.question, demo.answer) for demo in task.demos] == [("Lost it.", "post"), ("Odd sum.", "billing")]


def test_a_name_that_is_said_to_be_text_stays(read):
    prompt = said("{{text}} Dear {{first name}}")
    task = read(rows_like(ROW), prompt=prompt, columns={"ignore": "first name"}, search=True)
    assert todays_request(task) == said(TEXT + " Dear {{first name}}")


def test_an_earlier_recording_keeps_its_requests(read):
    system = 'No {{\n"a": 1}} {{#if vip}}!{{/if}} {# b #}'
    task = read(rows_like(ROW), prompt=said("${text}", system=system), wording=2, search=True)
    assert todays_request(task) == said(f"${TEXT}", system=system)
