"""The tutorial's prompts on the tickets that its files lack: `python -m measurements.tutorial_check`."""

import argparse
import csv
import json

from openai import OpenAI

import icl_bench
from icl_bench.stats import change
from icl_bench.tasks.synthetic import distinct_tickets, example_files


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("base_url", help="of a server that needs no key")
    parser.add_argument("embedding_url")
    options, files = parser.parse_args(), example_files()
    *today, _ = json.loads(files["tickets-prompt.json"])
    seen = {message["content"] for message in today} | {row[0] for row in csv.reader(files["tickets.csv"].splitlines())}
    unseen = [(text, label) for text, label in distinct_tickets() if text not in seen]
    result = icl_bench.load(options.study, "tickets", embedding_url=options.embedding_url)
    client, model = OpenAI(base_url=options.base_url, api_key="none"), result.decisions["pick_model"][0]

    def scores(messages_for):
        for text, label in unseen:
            reply = client.chat.completions.create(
                model=model, messages=messages_for(text), temperature=0, max_tokens=8
            )
            yield int(reply.choices[0].message.content.strip(" .\n").casefold() == label)

    yours, shipped = (
        list(scores(lambda text: [*today, {"role": "user", "content": text}])),
        list(scores(result.messages)),
    )
    gain = change([new - old for old, new in zip(yours, shipped, strict=True)])
    print(f"Of {len(unseen)} tickets, yours gets {sum(yours)} and the recommended prompt {sum(shipped)}.")
    print(f"That is {100 * gain.value:+.1f} points ({100 * gain.low:+.1f} to {100 * gain.high:+.1f}).")


if __name__ == "__main__":
    main()
