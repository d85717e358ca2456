"""Asking the scorer, on a connection for each question.

The caller sends the secret and a line of JSON. The scorer sends a blank line every second while it works, and then a
line of JSON. So a long answer needs no time limit, silence means that it is down, and hanging up withdraws a question.
"""

import asyncio

import orjson

from rankwell.core import services
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UnavailableError, UserError
from rankwell.serving import address
from rankwell.serving.address import Address
from rankwell.serving.asking import Answer, Question

CONNECT_SECONDS = 3
SILENCE_SECONDS = 15


def find_scorer(deployment: Deployment) -> Address | None:
    """One that was killed leaves its address behind, and another program may come to listen there."""
    with deployment.db.read() as db:
        return address.find(deployment.home) if services.alive(db)["scorer"] else None


async def ask(scorer: Address | None, question: Question) -> Answer:
    try:
        reply = scorer and orjson.loads(await _exchange(scorer, question))
    except (OSError, ValueError):
        reply = None
    if not reply:
        raise UnavailableError(
            "The scorer is not answering. Try again in a moment. If this lasts, check that it is running."
        )
    if "message" in reply:
        raise (UnavailableError if reply["may_pass"] else UserError)(reply["message"], **reply["values"])
    return Answer(**reply)


async def _exchange(scorer: Address, question: Question) -> bytes:
    async with asyncio.timeout(CONNECT_SECONDS):
        reader, writer = await asyncio.open_connection(scorer.host, scorer.port)
    try:
        writer.write(scorer.secret.encode() + orjson.dumps(question, option=orjson.OPT_APPEND_NEWLINE))
        while True:
            async with asyncio.timeout(SILENCE_SECONDS):
                if (line := await reader.readline()) != b"\n":
                    return line
    finally:
        writer.transport.abort()  # close() would wait to send the rest to a scorer that hangs
