"""The prompt of rows that are conversations: the messages and the tools that they all share."""

from collections.abc import Sequence
from dataclasses import replace

from icl_bench.core import BenchError, Chat, Message, Prompt, Template
from icl_bench.tasks.own.demands import check_demos, notes_on_form, reply_form, wording_under
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.prompt_file import PromptFile
from icl_bench.tasks.own.records import Record
from icl_bench.tasks.own.task_file import TaskFile

_BARE = Template("{question}", "{answer}", "{answer}")
_ASKING: Message = {"role": "user", "content": "{question}"}


def with_shared_parts(
    prompt: Prompt, queries: TaskFile, rows: Sequence[Record], files: TaskFiles
) -> tuple[Prompt, list[str]]:
    """Any wording of the user's own comes first."""
    shared, notes = queries.shared, []
    if shared is None:
        return prompt, []
    if files.prompt or files.template or files.instruction or queries.roles["choices"]:
        if shared.opening and not files.prompt:
            notes.append(
                f"The messages that every row starts with ({len(shared.opening)}) give way to your own wording."
            )
        if shared.request or shared.other_tools:
            notes.append("The rows' tools give way to your own wording. Only a prompt file's `tools` are sent.")
        return prompt, notes
    if shared.other_tools:
        raise BenchError(
            f"{shared.other_tools}: its tools are not the first row's, and all requests have the same. Give a prompt "
            "file with `tools`, or keep the rows that share theirs."
        )
    prompt = replace(prompt, chat=Chat(tuple(shared.opening), (_ASKING,)), template=_BARE)
    if shared.opening:
        notes.append(f"The messages that every row starts with ({len(shared.opening)}) open every prompt.")
    if not shared.request:
        return prompt, notes

    file = PromptFile(queries.path, shared.opening, [], [_ASKING], None, {"messages": None, **shared.request})
    notes.append(f"The tools that every row has ({len(shared.request['tools'])}) are sent with every request.")
    golds, header = [row.answer for row in rows], queries.table.headers[queries.roles["answer"][0]]
    if form := reply_form(file, golds, header):
        wording = wording_under(form, file, "{answer}", golds, header)
        check_demos(form, wording, prompt.answers, rows)
        prompt = replace(prompt, template=Template("{question}", wording, wording), reply=form)
        notes += notes_on_form(form, wording, rows)
    return replace(prompt, request=file.request), notes
