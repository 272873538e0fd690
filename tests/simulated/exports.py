"""Exported files, run alone in a folder by a bare Python and by Node."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

# Each reads lines of [question, its vector or null], and writes a line with the body, or null for an error.
_PYTHON = """
import json, runpy, sys
request = runpy.run_path("prompt.py")["request"]
for line in sys.stdin:
    question, vector = json.loads(line)
    try:
        body = request(question, **({"embed": lambda text: vector} if vector else {}))
    except ValueError:
        body = None
    print(json.dumps(body), flush=True)
"""
_NODE = """
import { createInterface } from "node:readline";
import { request } from "./prompt.mjs";
for await (const line of createInterface({ input: process.stdin })) {
  const [question, vector] = JSON.parse(line);
  let body = null;
  try {
    body = await request(question, async () => vector);
  } catch (error) {
    if (error.name !== "Error") throw error;
  }
  console.log(JSON.stringify(body));
}
"""


def in_order(body):
    """For comparing the order of keys too. JavaScript writes 0.0 as 0."""
    return json.loads(json.dumps(body), object_pairs_hook=list)


@contextmanager
def serving(folder, python, javascript):
    """Gives a function from a question to the bodies that the two files build."""
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("ICL_BENCH_REQUIRE_NODE") else pytest.skip)("Node is not installed.")
    folder.mkdir()
    (folder / "prompt.py").write_text(python, "utf-8")
    (folder / "prompt.mjs").write_text(javascript, "utf-8")
    pipes = {"cwd": folder, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-I", "-S", "-c", _PYTHON], **pipes) as bare,
        subprocess.Popen(["node", "--input-type=module", "-e", _NODE], **pipes) as node,
    ):

        def bodies(question, vector=None):
            for process in (bare, node):
                process.stdin.write(json.dumps([question, vector]).encode() + b"\n")
                process.stdin.flush()
            return [json.loads(process.stdout.readline()) for process in (bare, node)]

        yield bodies
