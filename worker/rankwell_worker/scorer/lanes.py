"""A lane is one backbone and the requests that wait for it. It loads the backbone, and scores them in batches."""

import asyncio
from collections import deque
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rankwell.core.errors import UserError
from rankwell.registry.versions import Version
from rankwell_worker.reward.backbone import Head
from rankwell_worker.scorer.models import Model, Sample, Scored, free_memory

BATCH = 64  # responses
LEAST_SHARE = 16  # of a batch, for a request that has so many: its responses share their prompt's tokens
LULL_SECONDS = 0.01  # an idle lane begins once no request has come for this long,
GATHER_SECONDS = 0.2  # or after this long at most
IDLE_SECONDS = 30 * 60


@dataclass
class _Request:
    head: Head
    samples: list[Sample]
    outcome: asyncio.Future[list[Scored]] = field(default_factory=asyncio.Future)  # cancelled if its caller leaves
    scores: list[Scored] = field(default_factory=list)


@dataclass(frozen=True)
class Machine:
    """What the lanes share."""

    home: Path
    places: asyncio.Semaphore  # for backbones in memory
    loader: Executor  # a thread for each job, so that loading one backbone holds up no other's requests
    computer: Executor


class Lane:
    def __init__(self, machine: Machine, version: Version) -> None:
        self.began = asyncio.get_running_loop().time()
        self.is_open, self.has_failed = True, False
        self.ready = asyncio.Event()
        self._machine = machine
        self._waiting: deque[_Request] = deque()
        self._stirred = asyncio.Event()
        self._task = asyncio.create_task(self._run(version))

    async def score(self, head: Head, samples: list[Sample]) -> list[Scored]:
        self._waiting.append(request := _Request(head, samples))
        self._stirred.set()
        try:
            return await request.outcome
        finally:
            samples.clear()  # an abandoned request may stay in the queue for a while, and no longer counts in its limit

    def close(self) -> None:
        """It takes no more requests, and gives up its place once those that wait have been answered."""
        self.is_open = False
        self._stirred.set()

    async def _run(self, version: Version) -> None:
        machine, loop = self._machine, asyncio.get_running_loop()
        async with machine.places:
            try:
                await self._work(await loop.run_in_executor(machine.loader, Model, machine.home, version))
            except Exception as error:
                self.has_failed = True
                self.close()
                for request in self._waiting:
                    if not request.outcome.done():
                        request.outcome.set_exception(error)
            await loop.run_in_executor(machine.loader, free_memory)

    async def _work(self, model: Model) -> None:
        self.ready.set()
        while self._waiting or self.is_open:
            if not self._waiting:
                await self._gather()
            elif batch := self._next_batch():
                parts = [(request.head, samples) for request, samples in batch]
                results = await asyncio.get_running_loop().run_in_executor(self._machine.computer, model.score, parts)
                for (request, _), result in zip(batch, results, strict=True):
                    self._settle(request, result)

    async def _gather(self) -> None:
        if not await self._is_stirred_within(IDLE_SECONDS) and not self._waiting:
            self.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(GATHER_SECONDS):
                while await self._is_stirred_within(LULL_SECONDS):
                    pass

    async def _is_stirred_within(self, seconds: float) -> bool:
        self._stirred.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stirred.wait()
        return self._stirred.is_set()

    def _next_batch(self) -> list[tuple[_Request, list[Sample]]]:
        """Requests take turns, so that a large one does not hold up the small ones behind it."""
        share, room, batch = max(LEAST_SHARE, BATCH // len(self._waiting)), BATCH, []
        while self._waiting and room > 0:
            request = self._waiting.popleft()
            if not request.outcome.done():
                batch.append((request, request.samples[len(request.scores) :][:share]))
                room -= len(batch[-1][1])
        return batch

    def _settle(self, request: _Request, result: list[Scored] | UserError) -> None:
        if request.outcome.done():
            return
        if isinstance(result, UserError):
            request.outcome.set_exception(result)
            return
        request.scores += result
        if len(request.scores) < len(request.samples):
            self._waiting.append(request)
        else:
            request.outcome.set_result(request.scores)
