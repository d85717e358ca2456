"""A user's own password, API tokens and sessions."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import Field

from rankwell.accounts import audit, credentials, passwords, sign_in, users
from rankwell.core.columns import MAX_ID
from rankwell.core.errors import UserError
from rankwell.web.access import SESSION_COOKIE, RowId, SignedIn
from rankwell.web.pages.entrance import Text, enter, with_session
from rankwell.web.rendering import page, redirect

router = APIRouter()

Chosen = Annotated[list[Annotated[int, Field(ge=1, le=MAX_ID)]] | None, Form()]


@router.get("/account")
def account_page(visit: SignedIn, changed: bool = False) -> Response:
    with visit.db.read() as db:
        tokens = credentials.tokens_of(db, visit.user)
        sessions = credentials.sessions_of(db, visit.user, visit.request.cookies[SESSION_COOKIE])
    return page(
        visit, "account.html", tokens=tokens, sessions=sessions, changed=changed, min_length=passwords.MIN_LENGTH
    )


@router.post("/account/password")
def change_password(visit: SignedIn, current: Text = "", password: Text = "") -> Response:
    password_hash = passwords.hashed(password)
    with sign_in.verified(visit.db, visit.user.name, current) as (db, user):
        users.set_password(db, user.id, password_hash)
        return enter(db, visit.request, user, "/account?changed=1")


@router.post("/account/tokens")
def create_token(visit: SignedIn, label: Text = "", password: Text = "") -> Response:
    """It asks for the password, or an unattended browser would give a way in that never ends."""
    with sign_in.verified(visit.db, visit.user.name, password) as (db, user):
        token = credentials.issue_token(db, user, label)
        tokens = credentials.tokens_of(db, user)
        renewed = credentials.renew_session(db, visit.request.cookies[SESSION_COOKIE])
    return with_session(page(visit, "parts/new_token.html", token=token, tokens=tokens), renewed)


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(visit: SignedIn, token_id: RowId) -> Response:
    with visit.db.write() as db:
        credentials.revoke_token(db, visit.user, token_id)
    return redirect(visit, "/account")


@router.post("/account/sessions/end")
def end_sessions(visit: SignedIn, session: Chosen = None, password: Text = "") -> Response:
    if not session:
        raise UserError("Choose the sessions to end.")
    with sign_in.verified(visit.db, visit.user.name, password) as (db, user):
        credentials.end_sessions(db, user, session)
        renewed = credentials.renew_session(db, visit.request.cookies[SESSION_COOKIE])
    return with_session(redirect(visit, "/account"), renewed)


@router.post("/sign-out")
def sign_out(visit: SignedIn) -> Response:
    with visit.db.write() as db:
        credentials.end_session(db, visit.request.cookies[SESSION_COOKIE])
        audit.record(db, "signed_out", subject=visit.user.name)
    response = redirect(visit, "/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
