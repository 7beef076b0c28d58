"""The routes."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

import cadcon_plugin
from cadcon_plugin.serving.batching import Batcher, failure
from cadcon_plugin.serving.limits import Refusal, overloaded
from cadcon_plugin.serving.metrics import Metrics
from cadcon_plugin.serving.protocol import USAGE, RequestReader, entries
from cadcon_plugin.serving.served_model import ServedModel

BODY_SECONDS = 30
_DRAIN_SECONDS = 5
_BODY_ENDED = "cadcon.body_ended"


def build_app(reader: RequestReader, batcher: Batcher, model: ServedModel, labels: Sequence[str]) -> FastAPI:
    # FastAPI's pages of docs load scripts from a CDN, and its telemetry records the messages of errors.
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={404: _no_route, 405: _no_route},
    )
    identity = {"name": model.name, "version": model.version}
    metrics = Metrics(identity, labels, lambda: batcher.waiting)
    classifier = _Classifier(reader, batcher, metrics)
    facts = {"model": identity | {"labels": labels}, "cadcon": cadcon_plugin.__version__, "limits": vars(reader.limits)}

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok", "waiting": batcher.waiting, **facts})

    async def counts(request: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.add_route("/", classifier.respond, ["POST"])
    app.add_route("/predict", classifier.respond, ["POST"])
    app.add_route("/health", health, ["GET"])
    app.add_route("/metrics", counts, ["GET"])
    return app


async def _no_route(request: Request, error: Any) -> JSONResponse:
    message = f"This server has POST /, POST /predict, GET /health and GET /metrics. {USAGE}"
    return _ErrorResponse({"error": message}, error.status_code, error.headers)


class _Classifier:
    def __init__(self, reader: RequestReader, batcher: Batcher, metrics: Metrics) -> None:
        self.reader = reader
        self.batcher = batcher
        self.metrics = metrics
        self.uploads = 0

    async def respond(self, request: Request) -> JSONResponse:
        started = time.perf_counter()
        response = await self._response(request)
        self.metrics.count_request(response.status_code, time.perf_counter() - started)
        return response

    async def _response(self, request: Request) -> JSONResponse:
        try:
            return JSONResponse(await self._answers(request))
        except Refusal as refusal:
            status, message = refusal.status, str(refusal)
        except ClientDisconnect:
            return JSONResponse({"error": "The sender has left."}, 400)
        except asyncio.CancelledError:
            # Cancelled by a second Ctrl-C, for which uvicorn would print a traceback.
            return JSONResponse({"error": "The server was stopped."}, 503)
        except Exception as error:
            status, message = 500, str(failure(error))
        return _ErrorResponse({"error": message}, status, {"Retry-After": "1"} if status == 429 else None)

    async def _body(self, request: Request) -> bytes:
        """FastAPI's own limit would answer in plain text, without saying what the limit is."""
        self._check_size(int(request.headers.get("content-length", 0)))
        if self.uploads >= self.reader.limits.max_waiting:
            raise overloaded()
        body = bytearray()
        self.uploads += 1
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while not request.scope.get(_BODY_ENDED):
                    message = await request.receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    request.scope[_BODY_ENDED] = not message.get("more_body")
                    body += message.get("body", b"")
                    self._check_size(len(body))
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None
        finally:
            self.uploads -= 1
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > (most := self.reader.limits.max_bytes):
            raise Refusal(413, f"The body is over the limit of {most:,} bytes. Send fewer texts at a time.")

    async def _answers(self, request: Request) -> list[Any]:
        examples, top_k = self.reader.read(await self._body(request))
        outcome = self.batcher.submit(examples)
        while not outcome.done():
            await asyncio.wait([outcome], timeout=1)
            if not outcome.done() and await request.is_disconnected():
                self.batcher.withdraw(outcome)
                raise ClientDisconnect
        if isinstance(predictions := outcome.result(), Refusal):
            raise predictions
        self.metrics.count_answers(predictions)
        return [entries(prediction, top_k) for prediction in predictions]


class _ErrorResponse(JSONResponse):
    """Sent at once, but ended after the request's body: closing earlier would show its sender only a reset."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError, asyncio.CancelledError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while not scope.get(_BODY_ENDED) and (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
