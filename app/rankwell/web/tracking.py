"""Whence each request came, for the audit log, and how it ended, for the process's log."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rankwell.accounts import audit
from rankwell.web.access import API_PREFIX, is_api

log = logging.getLogger(__name__)

SLOW_SECONDS = 2  # until the reply begins
_LONGEST_ADDRESS = 64  # a proxy's header may hold anything


class Tracking:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._has_warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began = time.perf_counter()
        address = scope["client"][0][:_LONGEST_ADDRESS] if scope.get("client") else ""
        audit.acting.set(actor := audit.Actor("api" if is_api(scope) else "page", address))
        if not self._has_warned and scope["scheme"] == "http" and (b"x-forwarded-proto", b"https") in scope["headers"]:
            self._has_warned = True
            log.warning(
                "A request from %s says that it came by HTTPS. If that is your proxy, add it to FORWARDED_ALLOW_IPS: "
                "until then cookies are not Secure, and all users share one limit on wrong passwords.",
                address,
            )

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                _log(scope, actor, message["status"], time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, send_and_log)


def _log(scope: Scope, actor: audit.Actor, status: int, seconds: float) -> None:
    """By the route's template: a path may hold a secret, as a score-only URL's does, and a query holds text."""
    is_notable = status in (403, 429) or seconds > SLOW_SECONDS
    level = logging.WARNING if status >= 500 else logging.INFO if is_notable else logging.DEBUG
    if log.isEnabledFor(level):
        route = getattr(scope.get("route"), "path", None)
        fields = {
            "method": scope["method"],
            "route": route and (API_PREFIX + route if actor.via == "api" else route),
            "status": status,
            "ms": round(1000 * seconds, 1),
            "user": actor.name,
            "address": actor.address,
        }
        log.log(level, "Request", extra={"fields": fields})
