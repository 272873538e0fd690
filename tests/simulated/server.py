"""A simulated OpenAI-compatible endpoint that speaks real HTTP on loopback."""

import json
import struct
import threading
import time
import zlib
from base64 import b64encode
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    number: int  # from 1, in order of arrival
    path: str
    headers: dict
    body: dict

    @property
    def texts(self):
        if "input" in self.body:
            return self.body["input"]
        return [str(message["content"] or "") for message in self.body.get("messages", [])] or [self.body["prompt"]]

    @property
    def text(self):
        return "\n".join(self.texts)


@dataclass
class Raw:
    """Any response. A status of None drops the connection."""

    status: int | None
    body: object = b""
    headers: dict = field(default_factory=dict)


def completion(call, text, finish="stop"):
    """The body of a good response. The simulated model has one token for each word."""
    choice = {"message": {"role": "assistant", "content": text}} if "messages" in call.body else {"text": text}
    usage = {"prompt_tokens": len(call.text.split()), "completion_tokens": len((text or "").split())}
    return {"choices": [{"index": 0, "finish_reason": finish, **choice}], "usage": usage}


def word_counts(text, width=64):
    """A simulated embedding: texts that share words lie close together."""
    vector = [0.0] * width
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % width] += 1
    return vector


def embeddings(call, embed=word_counts):
    """The response of /v1/embeddings, with OpenAI's limits. The vectors come last first: only `index` places them."""
    if not all(call.texts) or not 0 < len(call.texts) <= 2048:
        return Raw(400, {"error": {"message": "'$.input' is invalid."}})
    vectors = list(map(embed, call.texts))
    if call.body.get("encoding_format") == "base64":
        vectors = [b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode() for vector in vectors]
    data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return {"data": data[::-1], "usage": dict.fromkeys(["prompt_tokens", "total_tokens"], len(call.text.split()))}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            call = Call(len(server.calls) + 1, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
            server.calls.append(call)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        time.sleep(server.latency)
        answer = server.embedder(call) if "/embeddings" in self.path else server.model(call)
        with server.lock:
            server.in_flight -= 1
        if not isinstance(answer, Raw):
            answer = Raw(200, completion(call, answer) if isinstance(answer, str) else answer)
        if answer.status is None:
            self.close_connection = True
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class SimulatedServer(ThreadingHTTPServer):
    """`model` maps a Call to a reply's text, a response body or a Raw. It may be swapped at any time.

    `embedder` does the same for /v1/embeddings.
    """

    request_queue_size = 256

    def __init__(self, model, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.embedder, self.latency = model, embeddings, latency
        self.calls, self.connections, self.in_flight, self.most_in_flight = [], 0, 0, 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """Killed clients leave broken connections behind."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
