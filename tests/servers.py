"""Real servers for tests and benchmarks, on loopback: PostgreSQL, Redis, and Rankwell's own commands."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
import psycopg
import sqlalchemy as sa

RANKWELL = str(Path(sys.executable).with_name("rankwell"))
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60, ignoring=(), every=0.05):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring:
            pass
        time.sleep(every)
    raise TimeoutError(f"still false after {seconds} s: {condition}")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def find_chromium():
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def find_postgres():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return initdb and Path(initdb).parent


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)
            try:
                process.wait(30)
            finally:
                process.kill()


def postgres_command(folder, port):
    """What starts a server on the cluster in the folder, which is made if it is missing, and options for `Popen`."""
    programs = find_postgres()
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    options = {"user": owner, "cwd": folder}
    if not Path(folder, "data").exists():
        Path(folder).mkdir(parents=True, exist_ok=True)
        if owner:
            shutil.chown(folder, owner)
        initdb = [programs / "initdb", "-D", "data", "-U", "rankwell", "-A", "trust", "-E", "UTF8", "--no-sync"]
        locale = "--locale=C.UTF-8" if sys.platform == "linux" else "--locale=en_US.UTF-8"
        subprocess.run([*initdb, locale], check=True, stdout=subprocess.DEVNULL, **options)
    return [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""], options


def await_postgres(port):
    """The server's URL, to which a database's name is to be added."""
    url = f"postgresql://rankwell@127.0.0.1:{port}"
    wait_for(lambda: psycopg.connect(f"{url}/postgres"), ignoring=psycopg.OperationalError).close()
    return url


@contextmanager
def postgres(*, durable=True, folder=None):
    """Yields the server's URL. A cluster in a folder that is named is kept."""
    port = free_port()
    with nullcontext(folder) if folder else tempfile.TemporaryDirectory() as place:
        server, options = postgres_command(place, port)
        with running(server + ([] if durable else ["-F"]), signal.SIGINT, stderr=subprocess.DEVNULL, **options):
            yield await_postgres(port)


def create_database(server_url, name, template="template1"):
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server_url}/{name}"


def drop_database(url):
    """Soon after its use: once their files have reached the disk, deleting a few hundred can take minutes."""
    server_url, _, name = url.rpartition("/")
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def redis_command(port):
    return ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]


@contextmanager
def redis():
    port = free_port()
    with running(redis_command(port), stdout=subprocess.DEVNULL):
        wait_for(lambda: socket.create_connection(("127.0.0.1", port)), ignoring=OSError).close()
        yield f"redis://127.0.0.1:{port}/0"


class Installation:
    """A data folder, and the `rankwell` command pointed at it."""

    def __init__(self, home, database_url="", broker_url="", program=RANKWELL):
        self.home, self.program, self.port = Path(home), program, free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = self.home / "output.log"
        self.environment = os.environ | {
            "RANKWELL_HOME": str(home),
            "RANKWELL_DATABASE_URL": database_url,
            "RANKWELL_BROKER_URL": broker_url,
        }

    def run(self, *arguments, check=True, **options):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, cwd=self.home, capture_output=True, text=True, **options)
        assert not (check and done.returncode), done.stderr
        return done

    @contextmanager
    def start(self, *arguments):
        """Runs a command in the background. One that serves pages gets this installation's port, and is awaited."""
        serves = arguments[0] in ("serve", "demo", "web")
        command = [self.program, *arguments, *(["--port", str(self.port)] if serves else [])]
        command += ["--host", "127.0.0.1"] if serves or arguments[0] == "scorer" else []
        with (
            self.log.open("ab") as log,
            running(command, env=self.environment, cwd=self.home, stdout=log, stderr=log) as process,
        ):
            if serves:
                wait_for(lambda: process.poll() is not None or self._is_healthy(), ignoring=OSError)
                assert process.poll() is None, self.log.read_text()
            yield process

    def sql(self, statement):
        url = self.environment["RANKWELL_DATABASE_URL"] or f"sqlite:///{self.home}/rankwell.db"
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as db:
            result = db.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def setup_link(self):
        return re.findall(r"http://\S+/welcome#\S+", self.log.read_text())[-1]

    def _is_healthy(self):
        with urllib.request.urlopen(f"{self.address}/healthz", timeout=10) as reply:
            return reply.status == 200
