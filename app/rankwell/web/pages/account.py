"""A user's own password, API tokens and sign-out."""

from fastapi import APIRouter, Response

from rankwell.accounts import credentials, passwords, sign_in, users
from rankwell.web.access import SESSION_COOKIE, RowId, SignedIn
from rankwell.web.pages.entrance import Text, address_of, enter
from rankwell.web.rendering import page, redirect

router = APIRouter()


@router.get("/account")
def account_page(visit: SignedIn, changed: bool = False) -> Response:
    with visit.db.read() as db:
        tokens = credentials.tokens_of(db, visit.user)
    return page(visit, "account.html", tokens=tokens, changed=changed, min_length=passwords.MIN_LENGTH)


@router.post("/account/password")
def change_password(visit: SignedIn, current: Text = "", password: Text = "") -> Response:
    sign_in.verify(visit.db, visit.user.name, current, address_of(visit.request))
    password_hash = passwords.hashed(password)
    with visit.db.write() as db:
        users.set_password(db, visit.user.id, password_hash)
        return enter(db, visit.request, visit.user, "/account?changed=1")


@router.post("/account/tokens")
def create_token(visit: SignedIn, label: Text = "") -> Response:
    with visit.db.write() as db:
        token = credentials.issue_token(db, visit.user, label)
        tokens = credentials.tokens_of(db, visit.user)
    return page(visit, "parts/new_token.html", token=token, tokens=tokens)


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(visit: SignedIn, token_id: RowId) -> Response:
    with visit.db.write() as db:
        credentials.revoke_token(db, visit.user, token_id)
    return redirect(visit, "/account")


@router.post("/sign-out")
def sign_out(visit: SignedIn) -> Response:
    with visit.db.write() as db:
        credentials.end_session(db, visit.request.cookies[SESSION_COOKIE])
    response = redirect(visit, "/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
