"""Every user, for admins."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from rankwell.accounts import credentials, links, users
from rankwell.annotation import leases
from rankwell.core.errors import ConflictError
from rankwell.projects import projects
from rankwell.web.access import Admin, RowId
from rankwell.web.pages.entrance import Text
from rankwell.web.rendering import page, redirect

router = APIRouter(prefix="/people")

Choice = Annotated[bool | None, Form()]


@router.get("")
def people_page(visit: Admin) -> Response:
    with visit.db.read() as db:
        return page(visit, "people.html", people=users.everyone(db))


@router.post("")
def add_user(visit: Admin, name: Text = "", is_admin: Choice = None) -> Response:
    with visit.db.write() as db:
        person = users.add(db, name, None, is_admin=bool(is_admin))
        path = links.create(db, "reset", user_id=person.id, author_id=visit.user.id)
        people = users.everyone(db)
    return page(visit, "parts/password_link.html", person=person, path=path, people=people)


@router.post("/{user_id}/reset")
def reset_password(visit: Admin, user_id: RowId) -> Response:
    with visit.db.write() as db:
        person = users.get(db, user_id)
        if person.id == visit.user.id or not person.active:
            raise ConflictError("Only another user who is active can be reset. Your own password is under Account.")
        users.set_password(db, person.id, None)
        path = links.create(db, "reset", user_id=person.id, author_id=visit.user.id)
    return page(visit, "parts/password_link.html", person=person, path=path, people=None)


@router.post("/sign-out")
def sign_others_out(visit: Admin) -> Response:
    with visit.db.write() as db:
        for person in users.everyone(db):
            if person.id != visit.user.id:
                credentials.end_sessions(db, person)
    return page(visit, "parts/signed_out.html")


@router.post("/{user_id}/sign-out")
def sign_user_out(visit: Admin, user_id: RowId) -> Response:
    with visit.db.write() as db:
        credentials.end_sessions(db, users.get(db, user_id))
    return page(visit, "parts/signed_out.html")


@router.post("/{user_id}/standing")
def set_standing(visit: Admin, user_id: RowId, is_admin: Choice = None, active: Choice = None) -> Response:
    with visit.db.write() as db:
        person = users.get(db, user_id)
        if active is False:
            for project in sorted(projects.everything(db), key=lambda project: project.id):
                projects.hold(db, project.id)
                leases.release_held_by(db, project.id, person.name)
        users.set_standing(
            db,
            person,
            is_admin=person.is_admin if is_admin is None else is_admin,
            active=person.active if active is None else active,
        )
    return redirect(visit, "/" if person.id == visit.user.id else "/people")
