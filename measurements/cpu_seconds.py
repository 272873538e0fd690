"""The CPU seconds that a llama-server on this machine takes for a token, which price a local model.

python -m measurements.cpu_seconds URL PID
"""

import sys

import psutil
from openai import OpenAI
from openai.types import Completion

from icl_bench.tasks import DATASETS


def main(url, pid):
    client, server = OpenAI(base_url=url, api_key="none"), psutil.Process(int(pid))
    questions = [row.question for row in DATASETS["trec"].load("trec").pool]

    def spent(text, max_tokens):
        """The seconds of one call with nothing cached, and its tokens."""
        before, fields = sum(server.cpu_times()[:2]), {"cache_prompt": False, "ignore_eos": True}
        reply = client.post(
            "/completions", cast_to=Completion, body={"prompt": text, "max_tokens": max_tokens} | fields
        )
        return sum(server.cpu_times()[:2]) - before, reply.usage

    spent(questions[0], 1)  # loads the weights
    seconds, usage = spent(" ".join(questions[:20]), 1)
    reading = seconds / usage.prompt_tokens
    seconds, usage = spent(questions[0], 64)
    writing = (seconds - reading * usage.prompt_tokens) / usage.completion_tokens
    print(f"{1000 * reading:.1f} ms for a prompt token, and {1000 * writing:.1f} ms for a reply token")


if __name__ == "__main__":
    main(*sys.argv[1:])
