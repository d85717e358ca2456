"""Having the scorer answer for a request, which holds no thread and no database connection while it waits."""

import asyncio

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from rankwell.core.errors import UserError
from rankwell.projects.projects import Project
from rankwell.registry.versions import Version
from rankwell.serving import asking, client
from rankwell.serving.address import Address
from rankwell.serving.asking import Answer, Group, Question
from rankwell.web.access import deployment_of


async def scored(request: Request, project: Project, number: int | None, groups: list[Group]) -> Answer:
    """The request's body must have been read."""
    deployment = deployment_of(request)

    def look_up() -> tuple[Version, Address | None]:
        return asking.version_for(deployment.db, project, number), client.find_scorer(deployment)

    version, scorer = await run_in_threadpool(look_up)
    question = Question(version.id, number is None, groups)
    if not question.size:
        return Answer(version.number, [])
    # A trainer that gives up asks again, so work for one that has gone would only lengthen the queue.
    answer, departure = asyncio.create_task(client.ask(scorer, question)), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, departure], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise UserError("The request was withdrawn.")
        return answer.result()
    finally:
        answer.cancel()
        departure.cancel()
