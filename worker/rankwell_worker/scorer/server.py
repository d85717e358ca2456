"""The scorer as a server, to which `rankwell.serving.client` speaks. It imports torch when the first question comes."""

import asyncio
import gc
import logging
import secrets
import signal
import socket
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import orjson

from rankwell.core import outages, services, sockets
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UnavailableError, UserError
from rankwell.core.lifeline import stop_with_supervisor
from rankwell.serving import address, asking
from rankwell.serving.address import Address
from rankwell.serving.asking import Answer, Question

if TYPE_CHECKING:
    from rankwell_worker.scorer.pool import Pool

log = logging.getLogger(__name__)

MAX_WAITING_RESPONSES = 2 * asking.MAX_RESPONSES
MAX_WAITING_BYTES = 8 * asking.MAX_BODY
_SIGN_OF_LIFE_SECONDS = 1
_READING_SECONDS = 15


def serve(deployment: Deployment, host: str, port: int, backbones: int) -> None:
    with sockets.listen(host, port) as listener:
        name = socket.gethostname() if host in sockets.EVERY_ADDRESS else host
        here = Address(name, listener.getsockname()[1], secrets.token_urlsafe(32))
        asyncio.new_event_loop().run_until_complete(_Server(deployment, here, backbones).run(listener))


class _Server:
    def __init__(self, deployment: Deployment, here: Address, backbones: int) -> None:
        self._deployment, self._here, self._backbones = deployment, here, backbones
        self._pool: asyncio.Task[Pool] | None = None
        self._responses = self._bytes = 0  # that have been asked about, and not yet answered

    async def run(self, listener: socket.socket) -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        stop_with_supervisor()
        await asyncio.start_server(self._attend, sock=listener, limit=2 * asking.MAX_BODY, backlog=socket.SOMAXCONN)
        address.publish(self._deployment.home, self._here)
        while not stopping.is_set():
            await asyncio.to_thread(self._announce)
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), services.ANNOUNCE_SECONDS)
        address.withdraw(self._deployment.home, self._here)
        with outages.survived("say that this scorer has stopped"), self._deployment.db.write() as db:
            services.withdraw(db, "scorer")

    def _announce(self) -> None:
        try:
            if not address.find(self._deployment.home):  # a second scorer has come and gone
                address.publish(self._deployment.home, self._here)
        except OSError as error:
            log.warning("Could not leave this scorer's address in the data folder: %s", error)
        with outages.survived("say that this scorer is alive"), self._deployment.db.write() as db:
            services.announce(db, "scorer")

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        secret = self._here.secret.encode()
        with closing(writer), suppress(OSError, EOFError):
            async with asyncio.timeout(_READING_SECONDS):
                if not secrets.compare_digest(await reader.readexactly(len(secret)), secret):
                    return
                line = await reader.readuntil()
            reply, hang_up = asyncio.create_task(self._reply(line)), asyncio.create_task(_end_of(reader))
            hang_up.add_done_callback(lambda _: reply.cancel())
            while not (await asyncio.wait([reply], timeout=_SIGN_OF_LIFE_SECONDS))[0]:
                writer.write(b"\n")
            if not reply.cancelled():
                writer.write(orjson.dumps(reply.result(), option=orjson.OPT_APPEND_NEWLINE))

    async def _reply(self, line: bytes) -> Answer | dict[str, object]:
        question = Question(**orjson.loads(line))
        self._responses += question.size
        self._bytes += len(line)
        try:
            if self._responses > MAX_WAITING_RESPONSES or self._bytes > MAX_WAITING_BYTES:
                raise UnavailableError("The scorer's queue is full. Try again in a moment, or send less at once.")
            self._pool = self._pool or asyncio.create_task(asyncio.to_thread(self._open_pool))
            return await (await asyncio.shield(self._pool)).answer(question)
        except UserError as error:
            return error.plain() | {"may_pass": isinstance(error, UnavailableError)}
        finally:
            self._responses -= question.size
            self._bytes -= len(line)

    def _open_pool(self) -> "Pool":
        gc.disable()  # these imports make a million lasting objects, which the collector would walk again and again
        from rankwell_worker.scorer.pool import Pool

        gc.freeze()
        gc.enable()
        return Pool(self._deployment, self._backbones)


async def _end_of(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        await reader.read(1)
