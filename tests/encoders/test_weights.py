import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from partsight import PartsightError
from partsight.encoders.weights import DINO


def test_offline_hub_error_includes_download_instructions(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(PartsightError, match=r"could not be downloaded.*--weights DIR"):
        DINO.find_weights(None)


def test_the_download_names_a_revision_and_sends_no_token_or_telemetry(tmp_path):
    requests = []

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, str(self.headers).lower()))
            self.send_error(404)

        def do_GET(self):
            self.do_HEAD()

    with HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": "hf_secret",
        }
        code = "from partsight.encoders.weights import DINO; DINO.find_weights(None)"
        subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
        server.shutdown()
    assert {path for path, _ in requests} == {
        f"/{DINO.repository}/resolve/{DINO.revision}/model.safetensors"
    }
    for _, headers in requests:
        assert "hf_secret" not in headers
        assert "torch/" not in headers
