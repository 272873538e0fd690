import csv

import pytest

from icl_bench.store.outcomes import csv_lines, plain_text, safe_field


@pytest.mark.parametrize("text", ["=SUM(A1)", "-5", "-a", "'quoted", 'a, "b"', "NA", "@home", "+1"])
def test_a_stored_field_reads_back(text):
    assert plain_text(next(csv.reader([csv_lines([[safe_field(text)]])]))[0]) == text
