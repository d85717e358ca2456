"""Scripts, styles and fonts. Their address changes with their content, so browsers keep them for good."""

import hashlib
from functools import cache

from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from rankwell.core.settings import bundled


class _Immutable(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if response.headers.get("content-type", "").endswith("+xml"):  # Starlette names it only for text/*
            response.headers["content-type"] += "; charset=utf-8"
        if scope["path_params"]["edition"] == _edition():
            response.headers["cache-control"] = "public, max-age=31536000, immutable"
        return response


def app() -> ASGIApp:
    """To be mounted at /static/{edition}. A page left open over an upgrade may still ask for an older edition."""
    return GZipMiddleware(_Immutable(directory=bundled("static")))


def url(name: str) -> str:
    return f"/static/{_edition()}/{name}"


@cache
def _edition() -> str:
    files = sorted(path for path in bundled("static").rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:10]
