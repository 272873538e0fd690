"""How a published dataset is declared."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from icl_bench.core import STRATEGIES, Task
from icl_bench.tasks.sources import Source

Read = Callable[[Source], str]


@dataclass(frozen=True)
class Published:
    load: Callable[[str, Read], Task]  # takes the dataset's name
    # These two are known without the files, so that tests can be collected without them.
    demo_count: int
    strategies: tuple[str, ...] = STRATEGIES


def json_lines(text: str) -> Iterator[tuple[str, Any]]:
    """Each record with its line number, which serves as the id where the file has none."""
    return ((str(number), json.loads(line)) for number, line in enumerate(text.strip().split("\n"), 1))
