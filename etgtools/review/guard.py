"""Keeps the recordings to this user's own browser."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
MAX_BODY_BYTES = 20_000_000
RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Lets through only requests for a local host name, from our own page, whose path starts with the token.

    The token is in the path, not in a cookie, since a browser sends cookies to every port of a host.
    The host's port is not checked, so that an SSH tunnel may use another one.
    A `ticket` leads to the token once: other users of a computer can read the browser's command line.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self.app, self.token, self.ticket = app, token, ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        if scope["type"] == "http":
            await (self._own_reply(scope) or self.app)(scope, receive, send_with_headers)

    def _own_reply(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, token = headers.get("host", ""), scope["path"].removeprefix("/").partition("/")[0]
        is_local = host.partition(":")[0] in (HOST, "localhost")
        if not is_local or headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("Only the review page on this computer may use this server.", 403)
        if self.ticket and secrets.compare_digest(token.encode(), self.ticket.encode()):
            self.ticket = ""
            return RedirectResponse(f"/{self.token}/")
        if not secrets.compare_digest(token.encode(), self.token.encode()):
            return PlainTextResponse("Open the whole address that etg review printed last.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse(f"A request must state its size, at most {MAX_BODY_BYTES} bytes.", 413)
        return None
