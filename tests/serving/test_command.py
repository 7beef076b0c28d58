"""`cadcon serve` with real runs."""

import errno
import json
import os
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError
from safetensors.torch import load, save

import cadcon_plugin
from cadcon_plugin.console import messages
from cadcon_plugin.encoder.saved_network import SavedNetwork
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.serving.server import listen
from cadcon_plugin.training.export import export
from tests.serving.served import Client, reply_of, until
from tests.span_support import TRAINER, span_config
from tests.support import review_rows, write_csv
from tests.tagged import tagged, tagged_csv
from tests.trained import trained_run

TEXTS = ["the film was good", "an awful story", "the cast", "good " * 300]


@pytest.fixture
def serving(cadcon, monkeypatch):
    """Run the command in this process, as its signals need, while `use` talks to it. Gives its status and lines."""

    def serve(run, use, *flags):
        said, usual = [], signal.getsignal(signal.SIGTERM)
        monkeypatch.setattr(messages, "say", lambda line, **_: said.append(line))

        def talk():
            until(lambda: any(line.startswith("Serving") for line in said))
            try:
                return use(Client(int(re.search(r"http://127\.0\.0\.1:(\d+)", "".join(said))[1])), said)
            finally:
                if signal.getsignal(signal.SIGTERM) is not usual and not said[-1].startswith("Finishing"):
                    os.kill(os.getpid(), signal.SIGTERM)

        with ThreadPoolExecutor(1) as pool:
            talking = pool.submit(talk)
            result = cadcon("serve", run, "--port", 0, *flags)
            talking.result()
        return result

    return serve


@pytest.mark.parametrize("exported", [False, True])
def test_the_hubs_client_gets_predicts_answers_with_the_runs_threshold(tiny, serving, exported):
    run = trained_run(tiny)
    decision = {"format_version": 1, "temperature": 3.0, "label": "positive", "threshold": 0.0}
    (run.path / "model/decision.json").write_text(json.dumps(decision))
    if exported:
        export(run.path, run.path.with_name("export"))
    folder = "export" if exported else "run"
    expected = cadcon_plugin.Run(folder).predict(TEXTS)
    assert expected[1].label == "positive"
    assert expected[1].probabilities["positive"] < 0.5

    def use(client, said):
        hub = InferenceClient(client.url, token="none")
        singly = [hub.text_classification(text) for text in TEXTS]
        for answers in (singly, client.post(TEXTS, "/predict").json):
            for answer, own in zip(answers, expected, strict=True):
                assert answer[0]["label"] == own.label
                assert {each["label"]: each["score"] for each in answer} == pytest.approx(own.probabilities, abs=1e-5)
        assert hub.text_classification(TEXTS[1], top_k=1, function_to_apply="softmax") == singly[1][:1]
        with pytest.raises(HfHubHTTPError, match="the limit is 1,500"):
            hub.text_classification("a" * 1501)

    assert serving(folder, use, "--max-characters", 1500)[:2] == (0, "")


def test_a_run_of_tags_shows_which_it_chose(tiny, serving):
    config = {"train_data_path": tagged_csv("a.csv", tagged(42)), "dataset_reader": {"multi_label": True}}
    config |= {"model": {"type": "linear_probe", "backbone": tiny("bert")}, "trainer": {"epochs": 0}}
    texts = [text for text, _ in tagged(7)]
    expected = cadcon_plugin.train(config, "run").predict(texts)
    assert len({len(each.labels) for each in expected}) > 1

    def use(client, said):
        for text, own in zip(texts, expected, strict=True):
            answer = InferenceClient(client.url, token="none").text_classification(text, function_to_apply="sigmoid")
            assert sorted(each.label for each in answer if each.chosen) == own.labels
            assert {each.label: each.score for each in answer} == pytest.approx(own.probabilities, abs=1e-5)

    assert serving("run", use).status == 0


def test_a_run_that_declines_gives_no_label_there(tiny, serving):
    run, texts = trained_run(tiny), ["the film was good . ", "it has a awful story", "zq xj 1234 !?"]
    run.choose_threshold(accuracy=0.9)
    expected = [each.label for each in run.predict(texts)]
    assert (any(expected), expected[-1]) == (True, None)

    def use(client, said):
        hub = InferenceClient(client.url, token="none")
        assert [hub.text_classification(text)[0].label for text in texts] == expected

    assert serving("run", use).status == 0


def test_a_model_of_pairs_is_served_pairs(config, serving):
    rows = [["text", "label", "text_pair"], *review_rows(16)[1:]]
    changes = {"train_data_path": write_csv("pairs.csv", rows), "validation_data_path": None, "test_sets": {}}
    (own,) = cadcon_plugin.train(config | changes, "run", "trainer.epochs=1").predict([("the film", "was good")])

    def use(client, said):
        pair = {"text": "the film", "text_pair": "was good"}
        first = InferenceClient(client.url, token="none").text_classification(pair)[0]
        assert (first.label, first.score) == (own.label, pytest.approx(own.probabilities[own.label], abs=1e-6))
        assert "reads pairs" in client.post("the film").json["error"]

    assert serving("run", use).status == 0


def overwrite_weights(run):
    """In place, as `cp` does."""
    path = Path(run, "model/model.safetensors")
    other = save({name: -weight for name, weight in load(path.read_bytes()).items()}, {"format": "pt"})
    with path.open("r+b") as file:
        file.write(other)


def test_files_that_are_copied_over_a_served_run_change_nothing_until_a_restart(tiny, serving):
    trained_run(tiny)
    versions = []

    def use(client, said):
        before = client.post(TEXTS).json
        overwrite_weights("run")
        assert client.post(TEXTS).json == before
        model = client.send("GET", "/health").json["model"]
        assert (model["name"], model["labels"]) == ("run", ["negative", "positive"])
        assert f'version="{model["version"]}"' in client.metrics()
        versions.append(model["version"])

    for _ in range(3):
        assert serving("run", use).status == 0
    assert versions[0] == versions[2] != versions[1]


def test_a_quickly_opened_network_holds_its_own_weights(tiny):
    network = SavedNetwork.open(trained_run(tiny).path / "model")
    tokens = [Tokens([2, 9, 3], [0, 0, 0])]
    before = network.read(tokens)[0].tolist()
    overwrite_weights("run")
    assert network.read(tokens)[0].tolist() == before


def test_a_model_with_a_hypothesis_refuses_a_pair(config, serving):
    cadcon_plugin.train(config, "run", ["model.hypothesis=good", "trainer.epochs=0"])

    def use(client, said):
        assert [client.post(inputs).status for inputs in ("a", [["a", "b"]])] == [200, 422]

    assert serving("run", use).status == 0


def open_request(client, connection, body):
    connection.putrequest("POST", "/")
    connection.putheader("Content-Length", len(body))
    connection.endheaders(body[:5])
    assert client.send("GET", "/health").json["status"] == "ok"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_an_open_request_finish(tiny, serving, number):
    body, before = b'{"inputs": "the film was good"}', signal.getsignal(number)

    def use(client, said):
        with client.connect() as connection, client.connect() as idle:
            idle.connect()
            open_request(client, connection, body)
            os.kill(os.getpid(), number)
            assert idle.sock.recv(1) == b""
            connection.send(body[5:])
            assert reply_of(connection).json[0][0]["label"] == "positive"

    assert serving(trained_run(tiny).path, use).status == 0
    assert signal.getsignal(number) is before


def test_a_second_signal_stops_it_at_once(tiny, serving, caplog):
    def use(client, said):
        with client.connect() as connection:
            open_request(client, connection, b" " * 10)
            os.kill(os.getpid(), signal.SIGINT)
            until(lambda: said[-1].startswith("Finishing"))
            os.kill(os.getpid(), signal.SIGINT)
            assert reply_of(connection).status == 503

    assert serving(trained_run(tiny).path, use).status == 130
    assert "Traceback" not in caplog.text


def test_a_busy_port_is_named(tiny, cadcon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cadcon("serve", trained_run(tiny).path, "--port", port)
    assert (result.status, result.err) == (2, f"error: Port {port} of 127.0.0.1 is in use. Give another --port.\n")


def test_a_model_of_spans_is_refused(tiny, cadcon, tmp_path):
    cadcon_plugin.train(span_config(tmp_path, tiny("bert")) | {"trainer": TRAINER | {"epochs": 1}}, "run")
    result = cadcon("serve", "run", "--port", 0)
    assert (result.status, "need a classifier" in result.err) == (2, True)


@pytest.fixture
def no_socket(monkeypatch):
    stand_in = MagicMock(side_effect=OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address"))
    monkeypatch.setattr(socket, "create_server", stand_in)
    return stand_in


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--host", ""], "--host is empty"),
        (["--port", 70000], "--port is 70000"),
        (["--max-batch", 0], "--max-batch is 0"),
        ([], 'Cannot listen on "127.0.0.1"'),
    ],
)
def test_bad_settings_are_named(tiny, cadcon, no_socket, flags, message):
    result = cadcon("serve", trained_run(tiny).path, *flags)
    assert (result.status, message in result.err) == (2, True)
    assert [call.args[0] for call in no_socket.call_args_list] == ([] if flags else [("127.0.0.1", 8080)])


@pytest.mark.parametrize(("address", "warnings"), [("0.0.0.0", 1), ("127.0.0.1", 0), ("::1", 0)])
def test_listening_beyond_loopback_is_warned_of(no_socket, address, warnings):
    no_socket.side_effect, no_socket.return_value.getsockname.return_value = None, (address, 1)
    with messages.collect() as said:
        listen(address, 0)
    assert len(said) == warnings


@pytest.mark.parametrize("module", ["fastapi", "httptools", "prometheus_client", "uvicorn"])
def test_a_missing_extra_is_named(monkeypatch, no_socket, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(cadcon_plugin.CadconError, match=rf'"{module}".*pip install "\.\[serve\]"'):
        cadcon_plugin.serve("run")
