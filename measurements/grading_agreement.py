"""How often the extractor reads a recorded reply as it was labelled. Needs the datasets.

python -m measurements.grading_agreement              the agreement on each sample of labels
python -m measurements.grading_agreement 200          200 unlabelled replies, without the gold or the extracted answer
"""

import csv
import re
import sys

from icl_bench.api.folder import StudyFolder
from icl_bench.core import stable_hash
from tests.simulated.study import PROJECT

with (PROJECT / "tests/grading/model_labels.csv").open(encoding="utf-8") as file:
    LABELS = list(csv.DictReader(file))  # an empty answer says that the reply gives none


def recorded_replies(*datasets):
    """Each reply of the reference study with its query, by the start of its digest."""
    replies = {}
    folder = StudyFolder.open(PROJECT, dataset=list(datasets))
    for spec in folder.studies:
        replay = folder.study(spec)
        cell = replay.cell
        for outcome in (outcome for arm in spec.arms for outcome in replay.run(*arm)):
            replies[cell.request(outcome.trial).digest()[:10]] = spec, cell.queries[outcome.trial.query], outcome
    return replies


SIMPLE_PATTERNS = {"number": r"-?\d[\d,]*(?:\.\d+)?", "choice": r"(?<=\()[A-E](?=\))", "yesno": r"(?i)\b(?:yes|no)\b"}


def simply_read(text, kind):
    """The rival: the first match after the last "answer is", or else the reply's last match."""
    _, cue, rest = text.rpartition("answer is")
    if not (found := re.findall(SIMPLE_PATTERNS[kind], rest)):
        return ""
    answer = found[0] if cue else found[-1]
    if kind == "number" and "." in answer:
        answer = answer.rstrip("0").rstrip(".")
    return answer.lower() if kind == "yesno" else answer.replace(",", "")


def print_unlabelled(replies, count):
    unlabelled = replies.keys() - {label["digest"] for label in LABELS}
    # Seeded anew for each sample, or it would shun the datasets that earlier ones drew most from.
    drawn = sorted(unlabelled, key=lambda digest: stable_hash(len(LABELS), digest))[:count]
    for digest in sorted(drawn, key=lambda digest: replies[digest][1].question):
        spec, query, outcome = replies[digest]
        print(f"{digest} {spec.entry.dataset} [{outcome.reply.finish}] {query.question} {query.choices or ''}")
        print(f"    {outcome.reply.text!r}")


def print_agreement(replies):
    simple = {
        d: simply_read(outcome.reply.text, spec.source.task.answers.kind) for d, (spec, _, outcome) in replies.items()
    }
    contested = sum(simple[digest] != (outcome.answer or "") for digest, (_, _, outcome) in replies.items())
    print(f"The simple extractor reads {contested} of {len(replies)} replies differently.")
    for sample in dict.fromkeys(label["sample"] for label in LABELS):
        labels = {label["digest"]: label["answer"] for label in LABELS if label["sample"] == sample}
        differing = {d: read for d, answer in labels.items() if (read := replies[d][2].answer or "") != answer}
        rival = sum(simple[digest] == answer for digest, answer in labels.items())
        print(f"{sample}: {len(labels) - len(differing)} of {len(labels)} agree, and {rival} with the simple extractor")
        for digest, read in differing.items():
            print(f"    {digest}: labelled {labels[digest]!r}, read {read!r}: {replies[digest][2].reply.text[-200:]!r}")


if __name__ == "__main__":
    print_unlabelled(recorded_replies(), int(sys.argv[1])) if sys.argv[1:] else print_agreement(recorded_replies())
