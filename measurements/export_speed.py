"""CPU time of exported picks with 10,000 made-up rows: `python -m measurements.export_speed`. It needs Node."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import numpy as np

from icl_bench.core import Answers, Demos, Model, Prompt, Recipe, Row
from icl_bench.search.export import javascript_module, python_module
from icl_bench.search.serving import Served

ROWS, QUESTIONS, WIDTH = 10_000, 300, 384

# Each prints the seconds of loading, with no cached bytecode, and then of each request.
PYTHON = """
import json, runpy, time
questions, vector = json.load(open("questions.json"))
times = [time.process_time()]
request = runpy.run_path("prompt.py")["request"]
times.append(time.process_time())
for question in questions:
    request(question, **({"embed": lambda text: vector} if vector else {}))
    times.append(time.process_time())
print(json.dumps(times))
"""
NODE = """
import { readFileSync } from "node:fs";
const [questions, vector] = JSON.parse(readFileSync("questions.json"));
const now = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
const times = [now()];
const { request } = await import("./prompt.mjs");
times.push(now());
for (const question of questions) {
  await request(question, () => vector);
  times.push(now());
}
console.log(JSON.stringify(times));
"""


def texts(count, words, random):
    """Words follow Zipf's law, as real ones do."""
    vocabulary = ["".join(random.choice(list("etaoinshrdlucmfwyp"), random.integers(2, 9))) for _ in range(20_000)]
    return [" ".join(vocabulary[rank] for rank in row) for row in random.zipf(1.2, (count, words)) % len(vocabulary)]


def measure(name, words_by_column, selector="bm25"):
    random = np.random.default_rng(0)
    columns = [texts(ROWS + QUESTIONS, words, random) for words in words_by_column.values()]
    cells = [dict(zip(words_by_column, row, strict=True)) for row in zip(*columns, strict=True)]
    pool = [Row(str(n), "\n\n".join(row.values()), "a", columns=row) for n, row in enumerate(cells[:ROWS])]
    prompt = Prompt(Answers("label", ("a",)), inputs={column: (column,) for column in words_by_column})
    recipe = Recipe(Model("model"), prompt, Demos((), 8, tuple(pool), selector, "grams"))
    served = Served(recipe, embed=lambda some: random.normal(size=(len(some), WIDTH)) / WIDTH**0.5)
    asked = [cells[ROWS:], None] if selector == "bm25" else [cells[-20:], served.embed([""])[0].tolist()]
    with TemporaryDirectory() as folder:
        Path(folder, "questions.json").write_text(json.dumps(asked))
        for file, export, command in [
            ("prompt.py", python_module, [sys.executable, "-I", "-S", "-c", PYTHON]),
            ("prompt.mjs", javascript_module, ["node", "--input-type=module", "-e", NODE]),
        ]:
            size = Path(folder, file).write_text(export(served), "utf-8")
            load, *requests = 1000 * np.diff(json.loads(subprocess.check_output(command, cwd=folder)))
            print(
                f"{name}, {file}: {size / 1e6:.1f} MB, loads in {load:.0f} ms; a request takes {median(requests):.1f} "
                f"ms, {quantiles(requests, n=20)[-1]:.1f} at the 95th percentile and {requests[0]:.1f} the first time"
            )


if __name__ == "__main__":
    measure("15 words", {"question": 15})
    measure("6 and 60 words", {"subject": 6, "body": 60})
    measure(f"vectors of {WIDTH} numbers", {"question": 15}, "embedding")
