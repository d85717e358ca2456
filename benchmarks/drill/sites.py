"""The two deployments, as processes that the drill starts, and starts again as Compose or systemd would."""

import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil

from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from tests import servers

_RESTART_SECONDS = 1
_CHILD_OF_SERVE = {"web": "web", "worker": "worker", "beat": "beat", "scorer": "rankwell_worker.scorer"}


class Service:
    def __init__(self, command, log, **options):
        self._command, self._log, self._options = command, log, options
        self.held = threading.Lock()  # whoever has it keeps the service from being started
        self.unprovoked_ends = 0
        self._ended = threading.Event()
        self._start()
        self._keeper = threading.Thread(target=self._keep)
        self._keeper.start()

    def family(self):
        """Its process and all that descend from it; empty while it is down."""
        with suppress(psutil.Error):
            if self._process.poll() is None:
                return [main := psutil.Process(self._process.pid), *main.children(recursive=True)]
        return []

    def close(self):
        self._ended.set()
        self._keeper.join()
        family = self.family()
        self._process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(15)
        end(family)
        self._process.wait()

    def _start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options
            )

    def _keep(self):
        while not self._ended.wait(_RESTART_SECONDS):
            if self._process.poll() is not None and self.held.acquire(blocking=False):
                self.unprovoked_ends += self._process.returncode != -signal.SIGKILL
                self._start()
                self.held.release()


def end(processes, how=signal.SIGKILL):
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # psutil checks that the id has not gone to another process
            process.send_signal(how)
    servers.wait_for(lambda: all(map(servers.is_gone, processes)))


class Site(ExitStack):
    """`folder` holds all that a deployment stores. Its logs are elsewhere, to be read after a full disk."""

    def __init__(self, folder, logs, environment):
        super().__init__()
        self.folder, self.home, self.logs, self._environment = folder, folder / "home", logs, environment
        self.services = {}
        self.addresses = []

    def install(self, database_url="", broker_url=""):
        self.installation = servers.Installation(self.home, database_url, broker_url)
        self.installation.environment |= self._environment
        self.installation.run("migrate")
        embedded = Settings.embedded(self.home)
        self.deployment = Deployment(Settings(self.home, database_url, broker_url) if database_url else embedded)
        self.db = self.deployment.db
        self.callback(self.db.engine.dispose)

    def descendants(self, word):
        """Of the drill's services, those whose command has the word."""
        found = []
        for service in (service for group in self.services.values() for service in group):
            for process in service.family():
                with suppress(psutil.Error):
                    found += [process] * (word in process.cmdline())
        return found

    def _add(self, name, command, **options):
        group = self.services.setdefault(name, [])
        group.append(Service(command, self.logs / f"{name}-{len(group) + 1}.log", **options))
        self.callback(group[-1].close)

    def _add_command(self, name, *arguments):
        if name in ("serve", "web"):
            arguments += ("--port", str(port := servers.free_port()))
            self.addresses.append(f"http://127.0.0.1:{port}")
        self._add(name, [servers.RANKWELL, name, *arguments], env=self.installation.environment, cwd=self.home)


class Embedded(Site):
    def prepare(self):
        self.install()

    def start(self):
        self._add_command("serve")

    @contextmanager
    def killed(self, name, _choose):
        """`serve` is paused meanwhile, or it would start the process again before anyone could miss it."""
        (service,) = self.services["serve"]
        victims = servers.wait_for(lambda: self.descendants(_CHILD_OF_SERVE[name]))
        supervisor = service.family()[0]
        supervisor.suspend()
        try:
            end(victims)
            yield
        finally:
            supervisor.resume()


class Production(Site):
    def prepare(self):
        database_port, broker_port = servers.free_port(), servers.free_port()
        command, options = servers.postgres_command(self.folder / "postgres", database_port)
        self._add("postgres", [*command, "--max_wal_size=64MB", "--min_wal_size=32MB"], **options)
        self._add("redis", servers.redis_command(broker_port), cwd=self.folder)
        database_url = servers.create_database(servers.await_postgres(database_port), "rankwell")
        self.install(database_url, f"redis://127.0.0.1:{broker_port}/0")

    def start(self):
        for command in [("web", "--processes=1"), ("worker",)] * 2 + [("beat",), ("scorer",)]:
            self._add_command(*command)

    def killed(self, name, choose):
        return down(choose(self.services[name]), lambda family: end(family[:1]))


@contextmanager
def down(services, stop):
    """`stop` is given each one's processes, and they stay down until the block ends."""
    with ExitStack() as stack:
        for service in services:
            family = servers.wait_for(service.family)
            stack.enter_context(service.held)
            stop(family)
        yield


SITES = {"embedded": Embedded, "production": Production}
