"""What every request and reply passes through: the refusal of cross-site writes, security headers, safe cookies."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rankwell.web.access import is_api

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_REFUSAL = "Refused: this request came from another site. Behind a proxy, pass the Host header on unchanged."
_HEADERS = [
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    # Not no-referrer, under which browsers send `Origin: null` with our own forms.
    (b"referrer-policy", b"same-origin"),
]
_HTTPS_ONLY = (b"strict-transport-security", b"max-age=31536000")
# A browser takes a cookie with this prefix only over HTTPS, and from no sibling domain. Over plain HTTP it would drop
# ours, so the prefix is added and taken off here, and the rest of the app knows a cookie by one name.
_HOST_PREFIX = b"__Host-"


def is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from: by Sec-Fetch-Site over HTTPS, and by Origin alone over plain HTTP.

    A request with neither is not a browser's, and so carries no cookie that its sender did not choose to send.
    """
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if origin := headers.get("origin"):
        return origin.partition("://")[2].lower() != headers.get("host", "").lower()
    return False


class Protection:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_https = scope.get("scheme") == "https"
        if is_https:
            scope["headers"] = [
                (name, _ours(value) if name == b"cookie" else value) for name, value in scope["headers"]
            ]

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [*message["headers"], *_HEADERS]
                if all(name != b"cache-control" for name, _ in headers):
                    headers.append((b"cache-control", b"no-store"))
                message["headers"] = [*map(_secured, headers), _HTTPS_ONLY] if is_https else headers
            await send(message)

        app = self._app
        if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD") and is_cross_site(Headers(scope=scope)):
            app = JSONResponse({"detail": _REFUSAL}, 403) if is_api(scope) else PlainTextResponse(_REFUSAL, 403)
        await app(scope, receive, send_with_headers)


def _ours(cookies: bytes) -> bytes:
    pairs = (pair.lstrip(b" ") for pair in cookies.split(b";"))
    return b"; ".join(pair.removeprefix(_HOST_PREFIX) for pair in pairs if pair.startswith(_HOST_PREFIX))


def _secured(header: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
    name, value = header
    return (name, _HOST_PREFIX + value + b"; Secure") if name == b"set-cookie" else header
