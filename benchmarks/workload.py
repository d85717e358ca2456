"""The same work for every tool: seeded pairs of responses, and annotators who judge them without a pause."""

import asyncio
import json
import random
import time
import uuid
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

import aiohttp

from benchmarks.results import percentile

PASSWORD = "only-for-benchmarks"
PROMPT_CHARACTERS, RESPONSE_CHARACTERS = 300, 800

_VOCABULARY = (
    "a an the this every each one of to in on with from and but so because while is has takes keeps needs gives "
    "array buffer queue tree node record string number copy search merge split scan count store read write "
    "slow quick short long empty full ordered random average worst step pass time space limit answer"
)
_WORDS = _VOCABULARY.split()


def pairs(count, *, maths=True):
    """Each text has Markdown, a code block and a formula of its own, so no cache of rendered text can help."""
    rng = random.Random(0)
    for number in range(count):
        prompt = _text(rng, f"**Question {number}.**", 3 * number, PROMPT_CHARACTERS, maths)
        responses = [
            _text(
                rng, "## Answer\n\n- the *idea*\n- its `cost`\n\nIn short:", 3 * number + k, RESPONSE_CHARACTERS, maths
            )
            for k in (1, 2)
        ]
        yield {"id": str(number), "prompt": prompt, "responses": responses}


def write_pairs(path, count, *, maths=True):
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs(count, maths=maths)))
    return path


def _text(rng, opening, serial, characters, maths):
    cost = rf"$\sum_{{k=1}}^{{{serial}}} k^2$" if maths else f"{serial} steps"
    code = f"```python\ndef total(values):\n    return sum(v * v for v in values[:{serial}])\n```"
    room = (characters - len(opening) - len(cost) - len(code)) // 2 - 8
    return f"{opening} {_sentences(rng, room)} It takes {cost}.\n\n{code}\n\n{_sentences(rng, room)}"


def _sentences(rng, characters):
    sentences = (" ".join(rng.choices(_WORDS, k=rng.randint(7, 13))).capitalize() for _ in range(characters // 20))
    return ". ".join(sentences)[: characters - 1].rstrip(". ") + "."


class RefusedError(Exception):
    """The server answered with something other than what its page expects."""


def client(address):
    """One person's browser: its own cookies and its own connection."""
    jar = aiohttp.CookieJar(unsafe=True)  # or it ignores cookies from a numeric address
    return aiohttp.ClientSession(address, cookie_jar=jar, timeout=aiohttp.ClientTimeout(total=120))


async def fetch(browser, method, path, **options):
    async with browser.request(method, path, **options) as reply:
        text = await reply.text()
    if reply.status >= 400:
        raise RefusedError(f"HTTP {reply.status}")
    return text


@dataclass
class Load:
    seconds: float  # of the measured window
    milliseconds: list[float] = field(default_factory=list)  # of each judgment that ended within it
    accepted: int = 0  # judgments, within the window or not
    errors: Counter[str] = field(default_factory=Counter)

    def figures(self):
        return {
            "per_second": len(self.milliseconds) / self.seconds,
            "p50_ms": percentile(self.milliseconds, 50),
            "p95_ms": percentile(self.milliseconds, 95),
            "errors": self.errors.total(),
        }


async def run_load(tool, annotators, seconds, *, warm_up=0, to_the_end=False):
    """A closed loop: everyone sends their next verdict as soon as they have the next item.

    A tool has an `address`, and a coroutine `sit_down(browser, name)` that signs a new annotator in and returns their
    `judge`: a coroutine function that gives one verdict, and says whether there is more to judge.

    The window opens after the warm-up, with everyone already at work. It closes after `seconds`, or when the first
    annotator runs out of items (with `to_the_end`, the last). Requests under way are then awaited, never cancelled,
    so that `accepted` can be compared with what the tool has stored.
    """
    load = Load(seconds)

    async def work(judge):
        nonlocal closes
        while (began := time.perf_counter()) < closes:
            try:
                more = await judge()
            except (RefusedError, aiohttp.ClientError, TimeoutError) as error:
                load.errors[str(error) or type(error).__name__] += 1
                await asyncio.sleep(0.05)
                continue
            ended = time.perf_counter()
            load.accepted += 1
            if opens <= ended <= closes:
                load.milliseconds.append(1000 * (ended - began))
            if not more:
                if not to_the_end:
                    closes = min(closes, ended)
                return

    async with AsyncExitStack() as browsers:
        judges = [
            await tool.sit_down(await browsers.enter_async_context(client(tool.address)), f"a{uuid.uuid4().hex[:12]}")
            for _ in range(annotators)
        ]
        opens = time.perf_counter() + warm_up
        closes = opens + seconds
        await asyncio.gather(*map(work, judges))
        load.seconds = min(closes, time.perf_counter()) - opens
    if load.seconds <= 0:
        raise SystemExit("The items ran out during the warm-up. Ask for more with --items.")
    return load
