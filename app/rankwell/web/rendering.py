"""Pages and parts of pages, from Jinja templates."""

import shlex
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from rankwell.core import jobs
from rankwell.core.settings import bundled
from rankwell.projects.projects import Project
from rankwell.reports.report import missing_test_prompts
from rankwell.web import assets, chart_points, colouring, markdown
from rankwell.web.access import ProjectVisit, Visit
from rankwell.web.languages import LANGUAGES, language_of, translations

THEME_COOKIE = "rankwell_theme"
THEMES = ("light", "dark")


@cache
def environment(language: str) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("templates")),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    catalogue = translations(language)
    templates.install_gettext_translations(catalogue, newstyle=True)  # type: ignore[attr-defined]
    templates.globals |= {"language": language, "languages": LANGUAGES, "asset": assets.url, "link": link}
    templates.globals["missing"] = missing_test_prompts
    templates.filters |= {
        "markdown": markdown.render,
        "coloured": colouring.coloured,
        "number": "{:,}".format,
        "percent": lambda share, places=1: f"{share:.{places}%}",
        "decimal": _decimal,
        "points": lambda share: _decimal(100 * share, 1, sign="+"),
        "renamed": chart_points.renamed,
        "set_points": chart_points.of_set,
        "utc": _utc,
        "shell": shlex.quote,
        "with_indices": lambda values: [(value, index) for index, value in enumerate(values)],
        "explained": lambda stored: catalogue.gettext(stored["message"]) % stored["values"],
    }
    templates.tests["silent"] = jobs.is_silent
    return templates


def link(project: Project, *parts: object, **query: object) -> str:
    path = "/".join(["/projects", *(quote(str(part), safe="") for part in (project.name, *parts))])
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def page(asker: Request | Visit, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    request = asker if isinstance(asker, Request) else asker.request
    theme = request.cookies.get(THEME_COOKIE)
    context |= {
        "here": address(request),
        "user": getattr(request.state, "user", None),
        "theme": theme if theme in THEMES else None,
    }
    if isinstance(asker, ProjectVisit):
        context = {"project": asker.project, "may": asker.may} | context
    return HTMLResponse(environment(language_of(request)).get_template(template).render(context), status)


def address(request: Request) -> str:
    """The path and query that were asked for."""
    path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else path


def is_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def redirect(asker: Request | Visit, path: str) -> Response:
    """Send the whole window on, whether htmx or the browser itself asked."""
    if is_htmx(asker if isinstance(asker, Request) else asker.request):
        return Response(headers={"HX-Redirect": path})
    return RedirectResponse(path, 303)


def attachment(name: str) -> dict[str, str]:
    """The header that has a reply saved as a file of this name."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def local_path(path: str) -> str:
    """A return address from a form or query, made harmless if it leads off this site."""
    return quote(path, safe="/?&=%+") if path.startswith("/") and not path.startswith("//") else "/"


def _decimal(value: float, places: int = 2, sign: str = "-") -> str:
    """With a true minus, which a value that rounds to zero does not get."""
    return f"{value:{sign}z.{places}f}".replace("-", "−")


def _utc(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%d %H:%M:%S UTC")
