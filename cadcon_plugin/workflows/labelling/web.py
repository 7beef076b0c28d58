"""The page's routes. Only a browser on this machine that has the token gets an answer."""

import secrets
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.workflows.labelling.desk import Desk

_LOCAL_NAMES = ("127.0.0.1", "localhost")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}


def build_app(desk: Desk, token: str, who: str) -> FastAPI:
    """`who` is the name that the page starts with."""
    # FastAPI's pages of docs load scripts from a CDN, and its telemetry records the messages of errors.
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )

    @app.middleware("http")
    async def guard(request: Request, go_on: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token)
        response = JSONResponse({"error": refusal}, 403) if refusal else await go_on(request)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        return response

    @app.exception_handler(CadconError)
    def mistake(request: Request, error: CadconError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe(16)
        html = load_template(__package__, "page.html").render(folder=desk.folder.resolve().name, who=who, nonce=nonce)
        policy = f"{_POLICY}; script-src 'nonce-{nonce}'; connect-src 'self'"
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    @app.get("/report")
    def report() -> Response:
        if not (path := desk.folder / "report.html").exists():
            raise CadconError("There is no report yet. It comes when harden has finished.")
        return HTMLResponse(path.read_bytes())

    app.post("/act")(desk.act)
    app.post("/text")(desk.whole_text)
    app.post("/overview")(desk.overview)
    app.post("/publish")(desk.publish)
    return app


def _refusal(request: Request, token: str) -> str | None:
    """Any port will do, since a colleague may come through a tunnel."""
    host = request.headers.get("host", "")
    if host.partition(":")[0] not in _LOCAL_NAMES:
        return "This page answers only at 127.0.0.1 or localhost."
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return "This page answers no other site."
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "Use the whole address that `cadcon label --web` printed, with its token. It is new at each start."
    return None
