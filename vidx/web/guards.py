"""Who may use the server: this machine's own browser, or whoever holds the token. Never another site's page."""

import hmac
import ipaddress
import secrets
from urllib.parse import urlencode, urlsplit

from flask import Flask, abort, redirect, request
from werkzeug import Response

from vidx.errors import UsageError

_MIN_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str, given: str | None) -> str | None:
    """The token that a server on this address requires. Only loopback can do without."""
    if given and len(given) < _MIN_TOKEN:
        raise UsageError(f"VIDX_TOKEN is too easy to guess. Use at least {_MIN_TOKEN} characters, or unset it.")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


def guard(app: Flask, token: str | None) -> None:
    @app.before_request
    def check() -> Response | None:
        _refuse_other_sites()
        if token is not None:
            return _require(token)
        # A site can point its own name at 127.0.0.1, and its page then counts as same-origin.
        if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "This server answers only as localhost. To reach it by another name, set VIDX_TOKEN.")
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _refuse_other_sites() -> None:
    """Another site may link to the page, and nothing else."""
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2].lower() != request.host.lower()
    fetched = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if foreign or (fetched and request.path != "/"):
        abort(403, "Requests from other sites are refused. Open the address that `vidx serve` printed.")


def _require(token: str) -> Response | None:
    def is_token(text: str | None) -> bool:
        return hmac.compare_digest((text or "").encode(errors="replace"), token.encode(errors="replace"))

    # Browsers share cookies between the ports of a host.
    cookie = f"vidx-{request.environ['SERVER_PORT']}"
    if request.path == "/" and is_token(request.args.get("token")):
        rest = urlencode([(name, value) for name, value in request.args.items() if name != "token"])
        response = redirect(f"/?{rest}" if rest else "/")
        response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response
    if not is_token(request.headers.get("Authorization", "").removeprefix("Bearer ") or request.cookies.get(cookie)):
        abort(401, "This server needs its token. Open the address that `vidx serve` printed.")
    return None
