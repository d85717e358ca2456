"""The web application."""

from fastapi import Depends, FastAPI
from fastapi.telemetry import TelemetryConfig
from starlette.types import ASGIApp

from rankwell.core.deployment import Deployment
from rankwell.web import assets, failures, health
from rankwell.web.access import API_PREFIX, identify
from rankwell.web.api import document, routes
from rankwell.web.pages import (
    account,
    annotate,
    audit,
    dashboard,
    data,
    entrance,
    export,
    generations,
    history,
    home,
    items,
    people,
    quality,
    recipe,
    reference,
    review,
    sets,
    settings,
    team,
    use,
    versions,
)
from rankwell.web.protection import Protection
from rankwell.web.tracking import Tracking

MAX_BODY = 2**20
# A machine's OpenTelemetry variables would have FastAPI send out paths, which may be secrets, and errors' texts.
_NO_TELEMETRY = TelemetryConfig(auto_configure=False, tracing=False, metrics=False, logs=False)


class _Protected(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        # Outermost, so that they cover the reply to a crash too.
        return Tracking(Protection(failures.explaining_size_limits(super().build_middleware_stack())))


def create_app(deployment: Deployment) -> FastAPI:
    app = _Protected(title="Rankwell", openapi_url=None, max_body_size=MAX_BODY, telemetry=_NO_TELEMETRY)
    app.state.deployment = deployment
    failures.install(app)
    private = [Depends(identify)]
    for pages in (
        annotate,
        home,
        account,
        reference,
        people,
        audit,
        dashboard,
        recipe,
        versions,
        sets,
        use,
        history,
        items,
        quality,
        review,
        data,
        export,
        generations,
        team,
        settings,
    ):
        app.include_router(pages.router, dependencies=private)
    app.include_router(routes.router)
    app.include_router(document.public, prefix=API_PREFIX)
    app.include_router(entrance.public)
    app.include_router(health.public)
    app.mount("/static/{edition}", assets.app())
    return app
