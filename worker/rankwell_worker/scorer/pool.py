"""The few backbones that are held in memory, and which of them answers a question."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache

from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.registry import versions
from rankwell.serving.asking import Answer, Question
from rankwell_worker.scorer.lanes import Lane, Machine
from rankwell_worker.scorer.models import BackboneKey, Reward

PATIENCE_SECONDS = 2  # with the loading of a new live version, before the one that it replaced stands in
STAND_IN_SECONDS = 60  # a version stands in only if it was answering as the live one this recently


class Pool:
    def __init__(self, deployment: Deployment, size: int) -> None:
        self._deployment, self._size = deployment, size
        self._machine = Machine(deployment.home, asyncio.Semaphore(size), ThreadPoolExecutor(1), ThreadPoolExecutor(1))
        self._lanes: dict[BackboneKey, Lane] = {}  # the least recently used comes first
        self._last_live: dict[int, tuple[Reward, float]] = {}  # by project: which version answered as live, and when
        self._failed: set[BackboneKey] = set()  # could not be loaded: its callers are told, and nothing stands in
        self._reward = lru_cache(256)(self._read)

    async def answer(self, question: Question) -> Answer:
        reward = await asyncio.to_thread(self._reward, question.version_id)
        if question.follows_live:
            reward = await self._without_stalling(reward)
        samples = [(prompt, text) for prompt, responses in question.groups for text in responses]
        scored = await self._lane(reward).score(reward.head, samples)
        return Answer(reward.version.number, [one.score for one in scored], sum(one.truncated for one in scored))

    def _read(self, version_id: int) -> Reward:
        with self._deployment.db.read() as db:
            version = versions.newest(db, id=version_id)
        if version is None:
            raise UserError("This project has been deleted.")
        return Reward.read(self._deployment.home, version)

    def _lane(self, reward: Reward) -> Lane:
        self._failed |= {key for key, lane in self._lanes.items() if lane.has_failed}
        self._failed -= {key for key, lane in self._lanes.items() if lane.ready.is_set()}
        self._lanes = {key: lane for key, lane in self._lanes.items() if lane.is_open}
        lane = self._lanes.pop(reward.key) if reward.key in self._lanes else Lane(self._machine, reward.version)
        self._lanes[reward.key] = lane
        if len(self._lanes) > self._size:
            next(iter(self._lanes.values())).close()
        return lane

    async def _without_stalling(self, live: Reward) -> Reward:
        lane, now, project_id = self._lane(live), asyncio.get_running_loop().time, live.version.project_id
        former, used_at = self._last_live.get(project_id, (live, -math.inf))
        may_stand_in = now() - used_at < STAND_IN_SECONDS and live.key not in self._failed
        if may_stand_in and not self._is_ready(live) and self._is_ready(former):
            with suppress(TimeoutError):
                async with asyncio.timeout_at(lane.began + PATIENCE_SECONDS):
                    await lane.ready.wait()
            if not self._is_ready(live) and self._is_ready(former):
                live = former
        self._last_live[project_id] = live, now()
        return live

    def _is_ready(self, reward: Reward) -> bool:
        lane = self._lanes.get(reward.key)
        return bool(lane and lane.is_open and lane.ready.is_set())
