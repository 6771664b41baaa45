"""The application, and the HTTP server that runs it."""

import logging
import mimetypes
import socket
from typing import Any, Self
from urllib.parse import urlencode

from flask import Flask, Response, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

import vidx
from vidx.errors import UsageError, VidxError
from vidx.text import valid_text
from vidx.web import browsing, exporting, teaching
from vidx.web.guards import guard, token_for
from vidx.web.inputs import MAX_UPLOAD_BYTES
from vidx.web.site import Site

DEFAULT_PORT = 8439
_PORTS_TRIED = 20
_THREADS = 8


def create_app(site: Site, token: str | None = None) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and modules then do not load
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.extensions["vidx"] = site
    guard(app, token)
    for module in (browsing, teaching, exporting):
        app.register_blueprint(module.routes, url_prefix="/api")

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.errorhandler(VidxError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": valid_text(str(error))}, 400 if isinstance(error, UsageError) else 422

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[dict[str, str | None], int]:
        if isinstance(error, RequestEntityTooLarge):
            return {"error": f"The limit here is {(request.max_content_length or 0) >> 20} MiB. Send less."}, 413
        return {"error": error.description}, error.code or 500

    return app


class Server:
    """It listens from the moment it is made. With no port given, it takes the first free one from the default up."""

    def __init__(self, index: vidx.Index, host: str = "127.0.0.1", port: int | None = None, token: str | None = None):
        token = token_for(host, token)
        self._site = Site(index)
        if self._site.exists():
            index.generation()  # a folder that is no index is refused now, rather than on the page
        listener = _listen(host, port)
        shown = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(
            host, f"[{host}]" if ":" in host else host
        )
        self.url = f"http://{shown}:{listener.getsockname()[1]}/{'?' + urlencode({'token': token}) if token else ''}"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a grid of pictures always queues
        self._server: Any = create_server(
            create_app(self._site, token),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=MAX_UPLOAD_BYTES + 2**16,
            ident="vidx",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()
        self._site.close()

    def run(self) -> None:
        """Serve until Ctrl-C."""
        self._server.run()


def _listen(host: str, port: int | None) -> socket.socket:
    family, cause = socket.AF_INET6 if ":" in host else socket.AF_INET, ""
    for number in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]:
        try:
            return socket.create_server((host, number), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
    raise VidxError(f"Cannot listen on {host}, port {port or DEFAULT_PORT} ({cause}). Choose another --port or --host.")
