"""How files are read under each wording. A recording stores its wording, and keeps it as long as it is replayed."""

from dataclasses import dataclass, replace

FIRST_WORDING, SECOND_WORDING, WORDING = 1, 2, 3


@dataclass(frozen=True, kw_only=True)
class Rules:
    joins_instruction: bool = False  # Alpaca's instruction and input are one question
    refuses_likely_mistakes: bool = False
    reads_lists_in_text: bool = False  # a gold such as [1, 2] in a CSV file is a list
    knows_markdown_headings: bool = False  # a #### that more lines follow does not mark the answer
    shares_choices_separator: bool = False  # all cells of a column part their choices alike
    reads_wide_marks: bool = False  # full-width letters and brackets mark options too
    finds_choices_in_questions: bool = False
    infers_free_text: bool = False  # from the scorer, and from golds that are JSON or have several lines
    keeps_own_spelling: bool = False  # of yes and no and of the decimal mark, in demos and replies
    follows_reply_form: bool = False  # further demos reply in the prompt's JSON or named fields
    sends_whole_request: bool = False  # a prompt file's fields and content parts, and golds that are tool calls
    renders_templates: bool = False  # format strings, Mustache and the rest, as the user's program does
    reads_rows_as_kept: bool = False  # tools' exports, conversations in cells or with calls, and a few empty rows
    notes: tuple[str, ...] = ()  # for the report


_FIRST_RELEASE = Rules(
    notes=(
        "This task was recorded with the first release, so its files are read and worded as they were then. "
        "To have today's reading and checks, record it under a new name with --icl-run.",
    )
)
_SECOND = Rules(
    joins_instruction=True,
    refuses_likely_mistakes=True,
    reads_lists_in_text=True,
    knows_markdown_headings=True,
    shares_choices_separator=True,
    reads_wide_marks=True,
    finds_choices_in_questions=True,
    infers_free_text=True,
    keeps_own_spelling=True,
)
_TODAY = replace(
    _SECOND, follows_reply_form=True, sends_whole_request=True, renders_templates=True, reads_rows_as_kept=True
)


def rules_of(wording: int) -> Rules:
    return {FIRST_WORDING: _FIRST_RELEASE, SECOND_WORDING: _SECOND}.get(wording, _TODAY)
