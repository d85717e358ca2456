"""What a command on one project starts from."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rankwell.core.deployment import Deployment
    from rankwell.projects.projects import Project


def open_project(name: str) -> tuple["Deployment", "Project"]:
    from rankwell.core.deployment import Deployment
    from rankwell.projects import projects

    deployment = Deployment.open()
    with deployment.db.read() as db:
        return deployment, projects.named(db, name)
