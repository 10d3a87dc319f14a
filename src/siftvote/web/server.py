"""Serving the page, to this computer and to the holder of its address alone."""

import secrets
import socket
import webbrowser
from contextlib import suppress
from os import PathLike
from pathlib import Path
from threading import Thread

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import Notice, worded
from siftvote.core.options import OPTIONS, READING
from siftvote.core.text import printable
from siftvote.web import forms
from siftvote.web.screens import screens
from siftvote.web.workspace import Workspace

HOST, MOST_BYTES = "127.0.0.1", 4 * 10**9
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _app(workspace: Workspace, token: str, port: int) -> Flask:
    # The token is in the path because a cookie would go to every other port of this computer too.
    app = Flask(__name__, static_url_path=f"/{token}/static")
    too_large = f"A file may have at most {MOST_BYTES / 1e9:g} GB here. Use the command line for this one."
    app.config.update(MAX_CONTENT_LENGTH=MOST_BYTES, TOO_LARGE=too_large, WORKSPACE=workspace)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(forms=forms, Notice=Notice, OPTIONS=OPTIONS, READING=READING, UNSET=...)
    app.jinja_env.filters["around_answers"] = lambda text: worded(printable(text), lambda _: "\0").split("\0")
    app.register_blueprint(screens, url_prefix=f"/{token}")
    hosts = [name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost")]

    @app.before_request
    def guard() -> None:
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            abort(403, "This page answers only itself, on this computer.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Use the whole address that siftvote printed. It is new at each start.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS | dict(response.headers))
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(SiftvoteError)
    @app.errorhandler(OSError)
    def one_line(error: Exception) -> Response:
        code, line = getattr(error, "code", 400), getattr(error, "description", str(error))
        return Response(too_large if code == 413 else line, code, mimetype="text/plain")

    return app


class _Unlogged(WSGIRequestHandler):
    def log_request(self, *_: object, **__: object) -> None:
        """Each line would hold the token."""


class Page:
    """A page that is being served at `address`, until `close`."""

    def __init__(self, folder: Path, port: int) -> None:
        try:
            listener = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise SiftvoteError(f"Port {port} is in use or not allowed. Choose another, or none.") from error
        with listener:
            self.workspace, token = Workspace(folder), secrets.token_urlsafe(24)
            port = listener.getsockname()[1]
            app = _app(self.workspace, token, port)
            self._server = make_server(HOST, port, app, True, request_handler=_Unlogged, fd=listener.fileno())
        self.address = f"http://{HOST}:{port}/{token}/"
        self.thread = Thread(target=self._server.serve_forever, args=[0.1], daemon=True)
        self.thread.start()

    def close(self) -> None:
        self._server.shutdown()
        self.workspace.stop()


def open_page(
    workspace: str | PathLike[str] | None = None, *, port: int = 0, browser: bool = True, wait: bool = True
) -> Page:
    """Serve the page on this computer, and print its address. This is the `open` command.

    Parameters
    ----------
    workspace : path, optional
        The folder for studies and their runs. By default it is siftvote-studies in the home folder.
    port : int, default=0
        The port. 0 is any free one.
    browser : bool, default=True
        Whether to open the page in the browser.
    wait : bool, default=True
        Whether to serve until interrupted. Otherwise this returns at once, as suits a notebook.

    Returns
    -------
    Page
        It has the `address`, and `close()` stops it and its runs.
    """
    page = Page(Path(workspace or "~/siftvote-studies").expanduser().resolve(), port)
    print(f"The page is at {page.address}\nIts studies are kept in {page.workspace.folder}", flush=True)
    if browser:
        Thread(target=webbrowser.open, args=[page.address], daemon=True).start()
    if wait:
        with suppress(KeyboardInterrupt):
            while page.thread.is_alive():
                page.thread.join(1)  # On Windows, Ctrl-C cannot break an endless wait.
        page.close()
    return page
