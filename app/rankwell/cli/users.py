"""Commands for users and their tokens."""

import sys
from typing import Annotated, Literal

import typer

from rankwell.cli.output import AsJson, print_json, say
from rankwell.core.errors import UserError

app = typer.Typer(help="Add users, and make their API tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name that they sign in with.")]
FromStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@app.command()
def add(
    name: Name,
    admin: Annotated[bool, typer.Option("--admin", help="Let them see and manage everything.")] = False,
    project: Annotated[str | None, typer.Option(help="Put them on this project's team.")] = None,
    role: Annotated[
        Literal["annotator", "reviewer", "manager"] | None, typer.Option(help="Their role there. [default: annotator]")
    ] = None,
    password_stdin: FromStdin = False,
    as_json: AsJson = False,
) -> None:
    """Add a user."""
    from rankwell.accounts import users
    from rankwell.core.deployment import Deployment
    from rankwell.projects import members, projects

    if role and not project:
        raise UserError("--role needs --project: a role is held in one project.")
    database = Deployment.open().db
    password_hash = _password_hash(password_stdin)
    with database.write() as db:
        user = users.add(db, name, password_hash, is_admin=admin)
        if project:
            members.set_role(db, projects.named(db, project).id, user.id, role or "annotator")
    if as_json:
        print_json({"name": user.name, "admin": admin, "project": project, "role": project and (role or "annotator")})
    else:
        say(f"Added {user.name}." + ("" if admin or project else " They see no project until they are on its team."))


@app.command()
def password(name: Name, password_stdin: FromStdin = False) -> None:
    """Set a user's password, and sign them out everywhere."""
    from rankwell.accounts import users
    from rankwell.core.deployment import Deployment

    database = Deployment.open().db
    with database.read() as db:
        user = users.named(db, name)
    password_hash = _password_hash(password_stdin)
    with database.write() as db:
        users.set_password(db, user.id, password_hash)
    say(f"Set the password of {user.name}.")


@app.command()
def token(name: Name, as_json: AsJson = False) -> None:
    """Print a new API token for a user."""
    from rankwell.accounts import credentials, users
    from rankwell.core.deployment import Deployment

    with Deployment.open().db.write() as db:
        secret = credentials.issue_token(db, users.named(db, name), "rankwell user token")
    if as_json:
        print_json({"token": secret})
    else:
        typer.echo(secret)


def _password_hash(from_stdin: bool) -> str:
    from rankwell.accounts import passwords

    if from_stdin:
        return passwords.hashed(sys.stdin.readline().rstrip("\r\n"))
    if not sys.stdin.isatty():
        raise UserError("There is no terminal to ask for a password. Pipe it in, with --password-stdin.")
    return passwords.hashed(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
