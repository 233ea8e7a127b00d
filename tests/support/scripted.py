"""A scripted model endpoint on loopback: for faults and known answers. It is no model."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return {"model": "scripted", "choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}


def verdict(label):
    return json.dumps({"reason": "scripted", "verdict": label})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        reply = self.server.script(body)
        status, headers, content = reply if isinstance(reply, tuple) else (200, {}, reply)
        if isinstance(content, str):
            content = completion(content)
        if isinstance(content, dict):
            content = json.dumps(content).encode()
        with suppress(OSError):
            self.send_response(status)
            whole = isinstance(content, bytes)
            for name, value in (
                headers | ({"content-length": len(content)} if whole else {"connection": "close"})
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            for chunk in [content] if whole else content:
                self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


class Scripted(ThreadingHTTPServer):
    """`script` gets the request's JSON. It returns a body or (status, headers, body), where a body is the
    answer's text, a JSON reply, bytes, or an iterator of bytes."""

    request_queue_size = 256

    def __init__(self, script, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script, self.requests, self.headers, self.paths = script, [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # clients hang up on purpose in these tests
