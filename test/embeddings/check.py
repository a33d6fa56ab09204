"""Serves all-MiniLM-L6-v2 on loopback, and checks that hybrid search finds what words alone cannot."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
PASSAGES = {
    "Refunds": "Customers who return goods are reimbursed within five days.",
    "Credentials": "Forgotten passwords are reset by an emailed link.",
    "Leave": "Employees receive twenty-five days of paid vacation annually.",
    "Releases": "New builds are deployed to production every Tuesday.",
    "Parking": "Cars belong in the underground garage.",
    "Backups": "Database snapshots are copied offsite nightly.",
}
QUESTIONS = {
    "How can I get my money back?": "Refunds",
    "I cannot log into my account": "Credentials",
    "How much holiday do staff have?": "Leave",
    "Where should I put my vehicle?": "Parking",
}

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(text):
    encoded = tokenizer.encode(text)
    ids = numpy.array([encoded.ids[:256]], dtype=numpy.int64)
    mask = numpy.array([encoded.attention_mask[:256]], dtype=numpy.int64)
    tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)})[0]
    return tokens[mask == 1].mean(axis=0).tolist()


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": i, "embedding": embed(text)} for i, text in enumerate(texts)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_):
        pass


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def main(binary, project):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Embeddings)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (project / "handbook.md").write_text("".join(f"## {heading}\n{text}\n" for heading, text in PASSAGES.items()))
    (project / "toolrack.toml").write_text(
        '[assistant]\ndocs = ["handbook.md"]\n'
        f'embedding = {{ model = "all-MiniLM-L6-v2", base_url = "http://127.0.0.1:{server.server_port}/v1" }}\n'
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TOOLRACK_")}
    for question, heading in QUESTIONS.items():
        assert not words(question) & words(f"{heading} {PASSAGES[heading]}"), f"{question} shares a word with its answer"
        command = [binary, "-C", project, "docs", "search", "--json", question]
        found = json.loads(subprocess.check_output(command, env=environment))
        assert found["mode"] == "hybrid" and found["hits"][0]["heading"] == heading, (question, found)
        print(f"ok  {question} -> {heading}")


with tempfile.TemporaryDirectory() as folder:
    main(sys.argv[1], Path(folder))
