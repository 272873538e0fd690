"""A relay on loopback that counts what each tool asks of the real endpoints, and keeps the replies for a rerun."""

import json
from collections import defaultdict
from hashlib import sha256
from urllib.request import Request, urlopen

from tests.simulated.server import SimulatedServer

TIMEOUT = 1800


class Meter(SimulatedServer):
    """Each account has a base URL of its own. It pays once for each distinct request, as with any tool's cache."""

    def __init__(self, ledger, base_url, embedding_url):
        super().__init__(lambda call: self._relay(call, f"{base_url}/chat/completions"))
        self.embedder = lambda call: self._relay(call, f"{embedding_url}/embeddings")
        self._ledger, self._responses = ledger, defaultdict(dict)
        ledger.touch()
        with ledger.open() as lines:
            for account, digest, response in map(json.loads, lines):
                self._responses[account][digest] = response

    def url_of(self, account):
        return f"{self.url}/{account}"

    def usages(self, account):
        """Those of the model's calls. Embeddings are left out."""
        return [response["usage"] for response in self._responses[account].values() if "choices" in response]

    def _relay(self, call, url):
        account, body = call.path.split("/")[2], json.dumps(call.body, sort_keys=True).encode()
        digest = sha256(body).hexdigest()
        if digest not in self._responses[account]:
            with urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=TIMEOUT) as reply:
                response = json.load(reply)
            with self.lock, self._ledger.open("a") as ledger:
                ledger.write(json.dumps([account, digest, response]) + "\n")
                self._responses[account][digest] = response
        return self._responses[account][digest]
