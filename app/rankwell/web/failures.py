"""Errors, each in the form that its asker can show: JSON, a line for a form, or a whole page."""

import logging
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rankwell.core import outages
from rankwell.core.errors import (
    ConflictError,
    ForbiddenError,
    NotFoundError,
    TooOftenError,
    UnavailableError,
    UserError,
)
from rankwell.web.access import SESSION_COOKIE, NotSignedInError, is_api
from rankwell.web.languages import explain, language_of
from rankwell.web.rendering import address, is_htmx, page, redirect

log = logging.getLogger(__name__)

_STATUS = {
    NotSignedInError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooOftenError: 429,
    UnavailableError: 503,
}
_RETRY_SECONDS = 5


def install(app: FastAPI) -> None:
    app.exception_handler(UserError)(_user_error)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(HTTPException)(_http_error)
    for kind in (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError):
        app.exception_handler(kind)(_outage)
    app.exception_handler(Exception)(_crash)


def explaining_size_limits(app: ASGIApp) -> ASGIApp:
    """Starlette answers an oversized body by itself, in three words that name no limit. This replaces its answer."""

    async def explained(scope: Scope, receive: Receive, send: Send) -> None:
        too_large = False

        async def send_unless_too_large(message: Message) -> None:
            nonlocal too_large
            too_large = too_large or message.get("status") == 413
            if not too_large:
                await send(message)

        await app(scope, receive, send_unless_too_large)
        if too_large:
            error = UserError(
                "That is too large to send. Uploads may be up to 1 GB, texts to score 16 MB, and other requests 1 MB."
            )
            await _reply(Request(scope), 413, error)(scope, receive, send)

    return explained


async def _user_error(request: Request, error: UserError) -> Response:
    if isinstance(error, NotSignedInError) and request.method == "GET" and not _wants_json(request):
        here = address(request)
        return redirect(
            request, "/sign-in" if here == "/" or is_htmx(request) else f"/sign-in?{urlencode({'next': here})}"
        )
    return _reply(request, _STATUS.get(type(error), 422), error)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"][1:]) if first["type"] != "json_invalid" else ""
    problem = UserError("%(field)s is not valid: %(reason)s.", field=place or "body", reason=first["msg"])
    return _reply(request, 422, problem)


async def _http_error(request: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        problem = UserError("There is nothing at this address.")
    else:
        problem = UserError("The request was refused: %(reason)s.", reason=error.detail)
    response = _reply(request, error.status_code, problem)
    response.headers.update(error.headers or {})
    return response


async def _outage(request: Request, error: Exception) -> Response:
    if not (outage := outages.explained(error)):
        raise error  # on to `_crash`
    log.error("A request met an outage: %s", outages.cause(error))
    return _reply(request, 503, outage)


async def _crash(request: Request, _error: Exception) -> Response:
    return _reply(request, 500, UserError("Something went wrong on the server. Its log has the details."))


def _wants_json(request: Request) -> bool:
    is_probe = request.scope["path"] == "/healthz"
    return is_probe or is_api(request) or "application/json" in request.headers.get("accept", "")


def _reply(request: Request, status: int, error: UserError) -> Response:
    message = explain("en" if is_api(request) else language_of(request), error)
    message = message.encode(errors="replace").decode()  # it may quote half of a surrogate pair
    response: Response
    if _wants_json(request):
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 and is_api(request) else None
        response = JSONResponse({"detail": message}, status, challenge)
    else:
        template = "parts/error.html" if is_htmx(request) else "error.html"
        has_session = SESSION_COOKIE in request.cookies  # public routes, and missing ones, have looked up no user
        response = page(request, template, status, message=message, status=status, has_session=has_session)
    if status == 503:
        response.headers["Retry-After"] = str(_RETRY_SECONDS)
    return response
