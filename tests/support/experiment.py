"""A chat server on loopback, small tables, and tiny random models."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

from pfe_demo.generators.corpus import Row

API_KEY = "sk-test-0123456789abcdef"
COLOURS = ["red", "navy", "white", "black", "green"]
ROWS = [
    Row([top, bottom], [[a], [b]], explanation=f"The {a} {top} lifts the {b} {bottom}.")
    for a, top, b, bottom in product(COLOURS, ["blazer", "shirt"], COLOURS, ["skirt", "jeans"])
]


def write_verdicts(path):
    rows = [f"{a} {top},{b} jeans,match" for a, b in product(COLOURS, repeat=2) for top in ("shirt", "coat")]
    path.write_text("\n".join(["item_a,item_b,verdict", *rows, "tuxedo,flip-flops,clash"]))
    return path


def write_custom_outfits(data_directory):
    """Write only pairs/own/outfits.csv under `data_directory`, and return that directory."""
    (data_directory / "pairs/own").mkdir(parents=True)
    rows = [f"{a} silk shirt,{b} {bottom}" for a, b, bottom in product(COLOURS, COLOURS, ["wool skirt", "jeans"])]
    (data_directory / "pairs/own/outfits.csv").write_text("\n".join(["item_a,item_b", *rows]))
    return data_directory


class ChatServer(ThreadingHTTPServer):
    """A mock chat completion server.

    `script` queues the replies: a text, a (text, finish reason) tuple, an HTTP status, raw bytes, or None for no
    response. A request with one of `unsupported_parameters` gets status 400.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.closing = [], [], threading.Event()
        self.unsupported_parameters = set()
        self.answer = lambda question: "The colours balance each other."
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def questions(self):
        return [body["messages"][0]["content"] for _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        request = server.requests[-1][1]
        if unsupported := sorted(server.unsupported_parameters & request.keys()):
            message = f"Unsupported parameter: '{unsupported[0]}' is not supported with this model."
            return self._send_body(400, {"error": {"message": message, "param": unsupported[0]}})
        reply = server.script.pop(0) if server.script else server.answer(server.questions[-1])
        if reply is None:
            return server.closing.wait()
        if isinstance(reply, int):
            return self._send_body(reply, {"error": {"message": f"Bad key: {self.headers['Authorization']}"}})
        if isinstance(reply, bytes):
            return self._send_body(200, reply)
        text, finish_reason = (reply, "stop") if isinstance(reply, str) else reply
        if not request.get("stream"):
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
            return self._send_body(200, {"choices": [choice]})
        choices = [{"delta": {"content": text[start : start + 4]}} for start in range(0, len(text), 4)]
        choices.append({"delta": {}, "finish_reason": finish_reason})
        events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
        return self._send_body(200, "".join(f"data: {event}\n\n" for event in events).encode(), "text/event-stream")

    def _send_body(self, status, body, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Retry-After", "0.001")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


def save_tiny_model(model_directory, model_class, config, **sizes):
    """Save a randomly initialised `model_class` and a tokenizer trained on ROWS to `model_directory`.

    Return the model.
    """
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.WordLevel(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()])
    tokenizer.decoder = decoders.Metaspace()
    texts = [*(row.explanation for row in ROWS), "and match because"]
    tokenizer.train_from_iterator(texts, trainers.WordLevelTrainer(special_tokens=["<pad>", "</s>", "<unk>"]))
    special_tokens = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special_tokens).save_pretrained(model_directory)
    torch.manual_seed(0)
    ids = {"vocab_size": tokenizer.get_vocab_size(), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    model = model_class(config(**ids, **sizes)).eval()
    model.save_pretrained(model_directory)
    return model


def write_labels(labels_directory):
    """Write a tiny copy of examples/labels."""
    rows = "m|[navy] blazer|[white] jeans||colour-contrast\nc|[red] dress|black shoes|a [funeral]|occasion-colour\n"
    (labels_directory / "train").mkdir(parents=True)
    for name in ("train/rows.txt", "valid.txt", "test.txt"):
        (labels_directory / name).write_text(rows)
    (labels_directory / "items.txt").write_text("red dress|24|red bright\nhiking boots|01|hot\n")
    (labels_directory / "occasions").mkdir()
    (labels_directory / "occasions" / "blocks.txt").write_text(
        "occasions: a funeral\ncolour: [red] dress\nsuits: black dress\n"
    )
    return labels_directory


def shrink_stage_one_models(monkeypatch):
    """Give new Stage I models fewer layers. The shipped verdict weights no longer load."""
    monkeypatch.setattr("train.models.stage_one.ranking.ENSEMBLE_DEPTHS", (1, 2))
    monkeypatch.setattr("pfe_demo.scoring.verdict_model.DEPTH", 1)
