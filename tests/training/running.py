"""Short ways to start runs, and to see what they leave."""

import psutil

from rankwell.core import jobs
from rankwell.training import foreground, runs
from rankwell.training.recipe import Recipe


def train(world, model, **recipe):
    return foreground.train(world.deployment, world.project(), Recipe(model=str(model), **{"method": "head"} | recipe))


def claimed(world, model, trigger="click", **recipe):
    with world.db.write() as db:
        asked = Recipe(model=str(model), **{"method": "head"} | recipe)
        return jobs.claim(db, runs.start(db, world.project().id, trigger, recipe=asked)[0])


def trainers():
    return [child for child in psutil.Process().children(recursive=True) if "rankwell_worker.reward" in child.cmdline()]


def leftovers(world):
    return sorted(path.name for path in world.deployment.home.glob("runs/*"))


def log_of(world):
    return "\n".join(text for (text,) in world.sql("SELECT text FROM job_lines ORDER BY id"))
