"""The extractor reads real replies as they were model-labelled."""

import pytest

from icl_bench.tasks import UnavailableError
from measurements.grading_agreement import LABELS, recorded_replies

# Cut-off replies that the rules read otherwise than they were labelled. docs/grading.md counts them.
KNOWN_DIFFERENCES = {"014644e5ec", "6cae7c4602", "b6bf021f4e"}


@pytest.mark.parametrize("dataset", sorted({label["dataset"] for label in LABELS}))
def test_recorded_replies_are_read_as_labelled(dataset):
    try:
        replies = recorded_replies(dataset)
    except UnavailableError:
        pytest.skip("set ICL_BENCH_MIRROR to a folder that holds the published datasets")
    labelled = {label["digest"]: label["answer"] or None for label in LABELS if label["dataset"] == dataset}

    differing = {digest for digest, answer in labelled.items() if replies[digest][2].answer != answer}
    assert differing == KNOWN_DIFFERENCES & labelled.keys()
