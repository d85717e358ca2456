"""One drill on one deployment: set it up, put people to work, time the faults, and let it all come to rest."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from benchmarks import subject
from benchmarks.drill import material, verifying
from benchmarks.drill.people import Client, Team
from benchmarks.drill.probe import Probe
from benchmarks.results import note
from rankwell.annotation import queue
from rankwell.core import jobs
from rankwell.core.columns import now
from rankwell.core.tables import jobs as job_table
from rankwell.core.tables import services
from rankwell.projects import projects
from tests.servers import wait_for

_ANNOTATORS = 2  # in each project, at overlap 2
_ITEMS_A_FAULT = 40
_PATIENCE_SECONDS = 600
_BEATING = timedelta(seconds=2)


class Drill:
    def __init__(self, site, faults, options):
        self._site, self._faults, self._options = site, faults, options
        self._chance = random.Random(options.seed)
        self._team, self._clients = Team(), []
        self.tally, self.kinds, self.problems = Counter(), Counter(), []

    def run(self):
        self._set_up()
        self._site.start()
        team, probe = self._team, Probe(self._site, self._client("rev", material.TRAINED, "reviewer"))
        with ThreadPoolExecutor(16) as pool:
            try:
                self._working = [pool.submit(*work) for work in self._work(probe)]
                for name, moment in self._plan():
                    self._strike(name, moment)
            except (KeyboardInterrupt, Exception) as error:
                self.problems.append(f"The faults ended early: {error!r}")
            finally:
                team.wants_imports.clear()
                team.going_home.set()
        self.problems += [repr(work.exception()) for work in self._working if work.exception()]
        self._come_to_rest()
        self._verify(probe)

    def _set_up(self):
        site = self._site
        site.prepare()
        (file := site.logs / "first.jsonl").write_bytes(material.first_file(_ITEMS_A_FAULT * self._options.faults))
        settings = {"schedule_on": False, "selection": "random", "recipe": {"model": self._options.model}}
        for name in material.PROJECTS:
            site.installation.run("import", name, file)
            with site.db.write() as db:
                projects.update(db, projects.named(db, name), **settings)
                queue.set_overlap(db, projects.named(db, name), _ANNOTATORS)

    def _client(self, name, project, role):
        secrets = subject.Rankwell(self._site.installation, self._site.deployment).add_annotator(name, project, role)
        self._clients.append(Client(self._site.addresses, *secrets))
        return self._clients[-1]

    def _work(self, probe):
        team = self._team
        for number, project in enumerate(material.PROJECTS * _ANNOTATORS):
            name, chance = f"ann{number}", random.Random(self._chance.random())
            yield team.annotate, self._client(name, project, "annotator"), name, project, chance
        yield team.keep_importing, self._client("ida", material.IMPORTED, "manager")
        yield team.keep_training, self._client("tom", material.TRAINED, "manager"), self._options.model
        yield probe.keep_looking, team.going_home
        yield probe.keep_scoring, team.going_home

    def _plan(self):
        """Rounds of every kind. In each, one waits for a checkpoint, and a later one for a version to be published."""
        plan = []
        while len(plan) < self._options.faults:
            names = self._chance.sample(list(self._faults), len(self._faults))
            moments = dict(zip(names[len(names) // 2 :], [self._checkpoint, self._publishing], strict=False))
            plan += [(name, moments.get(name, self._any_moment)) for name in names]
        return plan[: self._options.faults]

    def _strike(self, name, moment):
        fault, team = self._faults[name], self._team
        chance = random.Random(self._chance.random())  # so that timing never changes what is drawn later
        delay, seconds = chance.uniform(0, 0.3), chance.uniform(0.5, 3)
        self._wait(lambda: "run" in self._under_way(), every=0.3)
        moment(delay)
        under_way, refusals = self._under_way(), self._answers()[503]
        team.wants_imports.clear()
        with fault.during(self._site, chance):
            began, before = time.monotonic(), len(team.ledger)
            time.sleep(seconds)
            if fault.spares_annotation:
                try:
                    wait_for(lambda: team.sent_at > began, 30)
                except TimeoutError:
                    self.problems.append(f"Annotation stopped at fault {self.kinds.total() + 1}: {name}.")
                self.tally["faults that annotation had to outlast"] += 1
                self.tally["judgments during those"] += len(team.ledger) - before
        self.kinds[name] += 1
        self.tally["faults"] += 1
        self.tally["during an import and a run"] += {"import", "run"} <= under_way
        self.tally["full disks that refused a request"] += "disk" in name and self._answers()[503] > refusals
        note(f"{time.strftime('%X')} {self.kinds.total():3}. {name}, during: {', '.join(sorted(under_way))}")

    def _any_moment(self, delay):
        self._team.wants_imports.set()
        self._wait(lambda: {"import", "run"} <= self._under_way())
        time.sleep(delay)

    def _checkpoint(self, delay):
        self._wait(lambda: self._in_workplace("resume/*.safetensors") or self._in_workplace("output/model"))
        self._any_moment(delay / 10)

    def _publishing(self, delay):
        """From the trainer's last file to the commit is about a fifth of a second."""
        self._wait(lambda: self._in_workplace("output/model"))
        self._team.wants_imports.set()
        self._wait(lambda: self._in_workplace("output/result.json") or not self._in_workplace("output/model"))
        time.sleep(delay)

    def _in_workplace(self, pattern):
        return any(self._site.home.glob(f"runs/*/{pattern}"))

    def _under_way(self):
        """The kinds of job on which somebody is really working."""
        beating = (job_table.c.state == "running") & (job_table.c.heartbeat_at > now() - _BEATING)
        with suppress(sa.exc.OperationalError), self._site.db.read() as db:
            return set(db.scalars(sa.select(job_table.c.kind).where(beating)))
        return set()

    def _wait(self, condition, every=0.05):
        def is_met():
            for work in self._working:
                if work.done():
                    work.result()  # somebody has met an error, and the drill would only wait in vain
            return condition()

        wait_for(is_met, _PATIENCE_SECONDS, ignoring=FileNotFoundError, every=every)

    def _answers(self):
        return sum((client.answers.copy() for client in self._clients), Counter())

    def _come_to_rest(self):
        rested = now()

        def is_at_rest():
            with self._site.db.read() as db:
                signs = db.scalars(sa.select(services.c.kind).where(services.c.seen_at > rested))
                workers = len(self._site.services.get("worker", [None]))
                return not jobs.in_state(db, *jobs.ACTIVE) and Counter(signs) >= Counter(
                    worker=workers, beat=1, scorer=1
                )

        try:
            wait_for(is_at_rest, _PATIENCE_SECONDS, ignoring=sa.exc.OperationalError, every=0.3)
        except TimeoutError:
            self.problems.append("A job never ended, or a process never came back.")

    def _verify(self, probe):
        site, team = self._site, self._team
        probe.finish()
        self.problems += probe.problems
        if gave_up := sum(service.unprovoked_ends for service in site.services.get("serve", [])):
            self.problems.append(f"`serve` ended {gave_up} times by itself.")
        if crashes := self._answers()[500]:
            self.problems.append(f"{crashes} requests met an unexplained error.")
        if (checked := site.installation.run("check", check=False)).returncode:
            self.problems.append(f"`rankwell check` says: {checked.stdout}{checked.stderr}")
        with site.db.read() as db:
            for check in (verifying.of_judgments, verifying.of_imports, verifying.of_jobs):
                self.problems += check(db, team)
            ended = db.execute(sa.select(*job_table.c["state", "attempt"])).all()
            resumed = verifying.count_lines(db, "Resumed from the checkpoint")
        self.problems += [f"The checks missed {name}." for name in verifying.unnoticed_damage(site, team, probe)]
        self.tally.update(
            {
                "judgments acknowledged": len(team.ledger),
                "requests unanswered or told to wait": self._answers()[0] + self._answers()[503],
                "rows imported": len(team.imports) * material.IMPORT_ROWS,
                "jobs": len(ended),
                "jobs done after an interruption": sum(job.state == "done" and job.attempt > 1 for job in ended),
                "jobs failed": sum(job.state == "failed" for job in ended),
                "resumptions from a checkpoint": resumed,
                "versions probed": len(probe.files),
                "scores checked": probe.answered,
                "problems": len(self.problems),
            }
        )
