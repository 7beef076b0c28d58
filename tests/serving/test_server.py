"""Batching, limits and privacy, with a stand-in for the model."""

import json
import logging
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serving.load import ask
from cadcon_plugin import Prediction
from cadcon_plugin.console import messages
from cadcon_plugin.serving.server import listen
from tests.serving.served import Echo, echoed, reply_of, served, until


@contextmanager
def busy(**limits):
    """The model is at work. The function queues a request behind it, and gives the future of its reply."""
    model = Echo()
    with served(model, **limits) as client, ThreadPoolExecutor(8) as pool:

        def queue(*texts):
            waiting = client.send("GET", "/health").json["waiting"]
            reply = pool.submit(client.post, texts)
            client.until_waiting(waiting + len(texts))
            return reply

        first = pool.submit(client.post, "slow")
        assert model.working.wait(30)
        try:
            yield model, client, queue
        finally:
            model.release.set()
        assert first.result().json == echoed("slow")


def test_requests_that_wait_together_share_a_pass_up_to_the_limit():
    with busy(max_batch=4) as (model, _, queue):
        replies = [queue("b"), queue("c", "d"), queue("e"), queue("f", "g")]
    assert [reply.result().json for reply in replies] == [echoed(*texts) for texts in ("b", "cd", "e", "fg")]
    assert model.calls[3:] == [["b", "c", "d", "e"], ["f", "g"]]


def test_each_of_many_clients_gets_its_own_answer():
    texts = [f"text {number}" for number in range(500)]
    with served(Echo()) as client:
        replies = ask(client.port, texts, clients=32)
    assert [json.loads(reply.body) for reply in replies] == [echoed(text) for text in texts]


def test_a_text_that_breaks_the_model_fails_only_its_request(capfd):
    with busy() as (_, _, queue):
        before, broken, after = queue("b"), queue("broken"), queue("c")
    assert (before.result().json, broken.result().status, after.result().json) == (echoed("b"), 500, echoed("c"))
    assert capfd.readouterr().err.count("failed with Panic") == 1


def test_a_probability_that_is_no_number_is_an_error():
    with served(lambda texts: [Prediction(id="", text="", label="a", probabilities={"a": float("nan")})]) as client:
        assert client.post("a text").status == 500


def test_no_text_is_logged(capfd, caplog):
    caplog.set_level(logging.DEBUG)
    secret, model = "Rumpelstiltskin", Echo()

    def predict(examples):
        if examples[0].text == secret:
            messages.warn(f"{secret} is odd")
        return model(examples)

    with served(predict, max_characters=30) as client:
        replies = [client.post(inputs) for inputs in (secret, f"broken {secret}", [secret, 1], secret * 3)]
        replies += [client.send("POST", "/", secret), client.send("GET", f"/{secret}?inputs={secret}")]
    assert [reply.status for reply in replies] == [200, 500, 422, 413, 400, 404]
    logged = "".join(capfd.readouterr()) + caplog.text
    assert "served.py" in logged
    assert secret not in logged + str([reply.json for reply in replies[1:]])


def test_overload_is_refused_at_once_and_passes():
    with busy(max_waiting=3) as (model, client, queue):
        waiting = queue("b", "c")
        refused = client.post(["d", "e"])
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        queue("d")
        model.release.set()
        assert waiting.result().json == echoed("b", "c")
        client.until_waiting(0)
        assert client.post(list("abcd")).json == echoed(*"abcd")


def test_the_model_skips_a_request_whose_sender_has_left():
    with busy() as (model, client, queue):
        with client.connect() as connection:
            connection.request("POST", "/", '{"inputs": "left"}')
            client.until_waiting(1)
        client.until_waiting(0)
        stayed = queue("stayed")
    assert (stayed.result().json, model.calls[3:]) == (echoed("stayed"), [["stayed"]])


def start_upload(connection, header, value):
    connection.putrequest("POST", "/")
    connection.putheader(header, value)
    connection.endheaders()


def test_a_large_body_is_refused_before_it_has_all_come():
    with served(Echo(), max_bytes=100) as client, client.connect() as declared, client.connect() as chunked:
        assert client.send("POST", "/", '{"inputs": "a"}'.ljust(100)).json == echoed("a")
        assert client.send("POST", "/", iter([b'{"inputs"', b': "a"}'])).json == echoed("a")
        start_upload(declared, "Content-Length", 101)
        start_upload(chunked, "Transfer-Encoding", "chunked")
        chunked.send(b"40\r\n%b\r\n" % (b" " * 64) * 2)
        for reply in map(reply_of, (declared, chunked)):
            assert (reply.status, "limit of 100 bytes" in reply.json["error"]) == (413, True)


def test_a_client_that_sends_everything_before_it_reads_still_sees_the_refusal():
    with served(Echo()) as client:
        assert client.send("POST", "/", b" " * 20_000_000, Connection="close").status == 413


def test_a_connection_serves_on_after_a_refusal():
    with served(Echo(), max_bytes=100) as client, client.connect() as connection:
        statuses = []
        for body in ("{}", " " * 101, '{"inputs": "a"}'):
            connection.request("POST", "/predict", body)
            statuses.append(reply_of(connection).status)
    assert statuses == [422, 413, 200]


def test_a_client_that_offers_http2_is_answered():
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    with served(Echo()) as client, client.connect() as connection:
        for headers in ({}, offer, offer, {}):
            connection.request("POST", "/", '{"inputs": "a"}', headers)
            assert reply_of(connection).json == echoed("a")


def test_headers_have_a_limit_too():
    with served(Echo()) as client, client.connect() as connection:
        connection.send(b"POST / HTTP/1.1\r\nCookie: ".ljust(65_537, b"a"))
        assert b"headers are over the limit" in connection.sock.recv(1000)


def test_a_body_that_never_comes_holds_its_place_for_a_time_only(monkeypatch):
    monkeypatch.setattr("cadcon_plugin.serving.app.BODY_SECONDS", 1)
    with served(Echo(), max_waiting=1) as client, client.connect() as stalled:
        start_upload(stalled, "Content-Length", 10)
        until(lambda: client.post("a").status == 429)
        assert reply_of(stalled).status == 408
        assert client.post("a").status == 200


@pytest.mark.parametrize(("path", "status"), [("/", 405), ("/docs", 404), ("/redoc", 404)])
def test_a_browser_gets_directions_and_no_page(path, status):
    with served(Echo()) as client:
        reply = client.send("GET", path)
    assert (reply.status, "POST /predict" in reply.json["error"]) == (status, True)


def test_answers_are_not_held_back_for_a_fuller_packet():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def is_closed(connection):
    with suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


@pytest.mark.parametrize("sent", [b"", b"POST / HTTP/1.1\r\nHo", b"GET / HTTP/1.1\r\nUpgrade: h2c\r\nHo"])
def test_a_connection_with_no_whole_request_is_closed(monkeypatch, sent):
    monkeypatch.setattr("cadcon_plugin.serving.idle.FIRST_REQUEST_SECONDS", 0.1)
    with served(Echo()) as client, socket.create_connection(("127.0.0.1", client.port), 5) as connection:
        connection.sendall(sent)
        assert is_closed(connection)


def test_half_a_second_request_is_closed_and_a_slow_answer_is_not(monkeypatch):
    monkeypatch.setattr("cadcon_plugin.serving.idle.FIRST_REQUEST_SECONDS", 0.3)
    monkeypatch.setattr("cadcon_plugin.serving.idle.KEEP_ALIVE_SECONDS", 0.4)
    with busy() as (_, client, _), client.connect() as connection:
        connection.request("GET", "/health")
        assert reply_of(connection).status == 200
        connection.send(b"GET /hea")
        assert is_closed(connection.sock)


def test_idle_connections_make_room_where_files_run_out(monkeypatch):
    monkeypatch.setattr("cadcon_plugin.serving.idle.most_connections", lambda: 4)
    monkeypatch.setattr("cadcon_plugin.serving.idle._GRACE_SECONDS", 0.1)
    with served(Echo()) as client, ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", client.port), 5)) for _ in range(4)]
        assert client.post("a").json == echoed("a")
        assert select.select(idle, [], [], 5)[0]


def test_metrics_count_requests_labels_and_declines_and_hold_no_text():
    def predict(examples):
        sure = [Prediction.of(each, "yes", {"yes": 0.9, "no": 0.1}) for each in examples]
        return [each.answering("yes", doubt=1 if "odd" in each.text else -1) for each in sure]

    with served(predict) as client:
        assert [client.post(inputs).status for inputs in (["secret", "odd secret", "b"], "c", "")] == [200, 200, 422]
        page = client.metrics()
    samples = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
    counts = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert counts.items() >= {
        (("cadcon_requests_total", "200"), 2),
        (("cadcon_requests_total", "422"), 1),
        (("cadcon_request_seconds_count",), 2),
        (("cadcon_texts_total",), 4),
        (("cadcon_labels_total", "yes"), 3),
        (("cadcon_labels_total", "no"), 0),
        (("cadcon_declined_total",), 1),
    }
    assert "secret" not in page
