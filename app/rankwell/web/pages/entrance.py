"""The pages that need no sign-in: signing in, one-time links, and the choice of language and theme."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Form, Request, Response

from rankwell.accounts import audit, credentials, links, passwords, sign_in, users
from rankwell.accounts.links import Link
from rankwell.accounts.users import User
from rankwell.core import names
from rankwell.core.errors import UserError
from rankwell.projects import members, projects
from rankwell.web.access import SESSION_COOKIE, deployment_of, session_user
from rankwell.web.languages import LANGUAGE_COOKIE, LANGUAGES
from rankwell.web.rendering import THEME_COOKIE, THEMES, link, local_path, page, redirect

public = APIRouter()

Text = Annotated[str, Form()]

_YEAR = 365 * 24 * 3600
# Each also claims to be those after it.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = {"Windows": "Windows", "Android": "Android", "like Mac": "iOS", "Mac": "macOS", "Linux": "Linux"}


@public.get("/sign-in")
def sign_in_page(request: Request, next: str = "/") -> Response:
    with deployment_of(request).db.read() as db:
        return page(request, "sign_in.html", next=local_path(next), has_admin=users.has_admin(db))


@public.post("/sign-in")
def check_password(request: Request, name: Text = "", password: Text = "", next: Text = "/") -> Response:
    with sign_in.verified(deployment_of(request).db, name, password) as (db, user):
        return enter(db, request, user, local_path(next))


@public.get("/welcome")
def welcome_page(request: Request) -> Response:
    with deployment_of(request).db.read() as db:
        request.state.user = session_user(db, request)
    return page(request, "welcome.html")


@public.get("/welcome/{secret}")
def earlier_link(request: Request, secret: str) -> Response:
    """As releases up to 0.3.0 made them."""
    return redirect(request, links.path_of(secret))


@public.post("/welcome")
def open_link(request: Request, secret: Text = "") -> Response:
    with deployment_of(request).db.read() as db:
        opened = links.find(db, secret)
        request.state.user = session_user(db, request)
        return page(
            request,
            "parts/welcome.html",
            secret=secret,
            opened=opened,
            invited_to=opened.project_id and projects.get(db, opened.project_id),
            owner=opened.user_id and users.get(db, opened.user_id),
            min_length=passwords.MIN_LENGTH,
        )


@public.post("/use-link")
def use_link(request: Request, secret: Text = "", name: Text = "", password: Text = "") -> Response:
    database = deployment_of(request).db
    with database.read() as db:
        opened = links.find(db, secret)
        joining = session_user(db, request) if opened.kind == "invitation" and not name else None
    password_hash = None if joining else passwords.hashed(password)
    with database.write() as db:
        known = users.get(db, opened.user_id) if opened.user_id else joining
        audit.act_as(known.name if known else names.checked(name))
        opened = links.use(db, secret)
        user = known or users.add(db, name, password_hash, is_admin=opened.kind == "setup")
        if opened.user_id:
            users.set_password(db, user.id, password_hash)
        path = _admit(db, opened, user)
        # Joining proves no password, so it must not give the session a new lease of life.
        return redirect(request, path) if joining else enter(db, request, user, path)


@public.post("/display")
def choose_display(request: Request, language: Text = "", theme: Text = "", next: Text = "/") -> Response:
    response = redirect(request, local_path(next))
    if language in LANGUAGES:
        response.set_cookie(LANGUAGE_COOKIE, language, max_age=_YEAR)
    if theme:
        response.set_cookie(THEME_COOKIE, theme if theme in THEMES else "", max_age=_YEAR)
    return response


def enter(db: sa.Connection, request: Request, user: User, path: str) -> Response:
    """Start a new session, in place of any that this browser had."""
    credentials.end_session(db, request.cookies.get(SESSION_COOKIE, ""))
    audit.act_as(user.name)
    return with_session(redirect(request, path), credentials.start_session(db, user, _browser_of(request)))


def with_session(response: Response, secret: str) -> Response:
    life = int(credentials.SESSION_LIFE.total_seconds())
    response.set_cookie(SESSION_COOKIE, secret, max_age=life, httponly=True, samesite="lax")
    return response


def _browser_of(request: Request) -> str:
    """Enough for a user to tell their sessions apart."""
    agent = request.headers.get("user-agent", "")
    found = (next((name for mark, name in marks.items() if mark in agent), "") for marks in (_BROWSERS, _SYSTEMS))
    return ", ".join(filter(None, found))


def _admit(db: sa.Connection, opened: Link, user: User) -> str:
    """Give an invitation's role, and say where its holder goes next."""
    if opened.project_id is None:
        return "/"
    project = projects.lock(db, opened.project_id)
    held = members.team(db, project.id).get(user)
    if held and members.at_least(held, opened.grant["role"]):
        raise UserError("You are on this team already. The link is still good for someone else.")
    members.set_role(db, project.id, user.id, opened.grant["role"])
    return link(project)
