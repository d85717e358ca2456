"""`rankwell web` behind a real nginx, with the example configuration and a certificate of its own."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest

from rankwell.accounts import sign_in
from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from tests.needs import need
from tests.scored import publish
from tests.servers import free_port, running, wait_for
from tests.world import PASSWORD, World, jsonl, planted

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "nginx.conf"
CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout privkey.pem -out fullchain.pem"
CERTIFICATE += " -subj /CN=localhost -addext subjectAltName=DNS:localhost"


class Proxy(ExitStack):
    def __init__(self, folder):
        super().__init__()
        program = need(shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin"), "nginx")
        subprocess.run([need(shutil.which("openssl"), "OpenSSL"), *CERTIFICATE.split()], cwd=folder, check=True)
        self.folder, self.port, self.plain_port = folder, free_port(), free_port()
        self.origin = f"https://localhost:{self.port}"
        self.world = self.enter_context(World(Deployment.open(Settings.embedded(folder / "home"))))
        self.world.load(planted(60))
        self.rankwell = self.world.installation()
        self.web = self.enter_context(self.rankwell.start("web"))
        site = EXAMPLE.read_text()
        for example, here in {
            "127.0.0.1:8000": f"127.0.0.1:{self.rankwell.port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "rankwell.example.com": "localhost",
            "/etc/ssl/rankwell": str(folder),
            "/var/log/nginx": str(folder),
        }.items():
            site = site.replace(example, here)
        spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = "daemon off; master_process off; pid pid; error_log main.log; events {}"
        (folder / "nginx.conf").write_text(f"{main} http {{ access_log main.log; {spools}\n{site} }}")
        self.enter_context(running([program, "-p", folder, "-c", "nginx.conf", "-e", "main.log"]))
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)), seconds=10, ignoring=OSError).close()

    def client(self, name=None, address="127.0.0.1", **options):
        trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")
        transport = httpx2.HTTPTransport(verify=trust, local_address=address)
        made = self.enter_context(httpx2.Client(**{"base_url": self.origin} | options, transport=transport, timeout=60))
        if name:
            made.headers["Authorization"] = f"Bearer {self.world[name].token}"
            made.cookies.set("__Host-rankwell_session", self.world[name].session)
        return made


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("proxy")) as made:
        yield made


def attempt(client, name, password=PASSWORD, **headers):
    return client.post("/sign-in", data={"name": name, "password": password}, headers=headers)


def test_signing_in_gives_a_secure_cookie_and_every_reply_asks_for_https(proxy):
    proxy.world["ann"]
    reply = attempt(browser := proxy.client(), "ann", Origin=proxy.origin)
    assert re.fullmatch(r"__Host-rankwell_session=.*; HttpOnly;.*; Secure", reply.headers["set-cookie"])
    for path, status in [("/projects/p/annotate", 200), ("/nowhere", 404)]:
        reply = browser.get(path)
        assert (reply.status_code, reply.headers["strict-transport-security"]) == (status, "max-age=31536000")
    assert browser.post("/sign-out").status_code == 303 and not browser.cookies
    plain = proxy.client(base_url=f"http://localhost:{proxy.plain_port}").get("/account")
    assert plain.headers["location"] == "https://localhost/account"


@pytest.mark.parametrize("headers", [{"Sec-Fetch-Site": "cross-site"}, {"Origin": "https://localhost:1"}])
def test_a_write_from_another_site_is_refused(proxy, headers):
    assert proxy.client("ann").post("/sign-out", headers=headers).status_code == 403


def test_limits_and_the_audit_log_go_by_the_clients_address_whatever_it_claims(proxy):
    proxy.world["bob"]
    guesser = proxy.client(address="127.0.0.5")
    for n in range(sign_in.MAX_PER_NAME_AND_ADDRESS):
        assert attempt(guesser, "bob", "wrong", **{"X-Forwarded-For": f"127.0.1.{n}"}).status_code == 422
    assert attempt(guesser, "bob").status_code == 429
    assert attempt(proxy.client(address="127.0.0.6"), "bob").status_code == 303
    around = proxy.client(address="127.0.0.7", base_url=proxy.rankwell.address)
    reply = attempt(around, "bob", **{"X-Forwarded-For": "127.0.1.1", "X-Forwarded-Proto": "https"})
    assert "Secure" not in reply.headers["set-cookie"] and "FORWARDED_ALLOW_IPS" in proxy.rankwell.log.read_text()
    seen = proxy.world.sql("SELECT address FROM audit_events WHERE subject = 'bob' AND via = 'page' ORDER BY id")
    assert [address for (address,) in seen] == ["127.0.0.5"] * 10 + ["127.0.0.6", "127.0.0.7"]


def test_the_body_of_a_request_to_upgrade_is_not_read_as_another_request(proxy):
    """A proxy that passes `Upgrade` on would hand the second reply to its next client."""
    body = b"GET /livez HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    head = b"POST /nowhere HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
    with socket.create_connection(("127.0.0.1", proxy.rankwell.port), timeout=30) as connection:
        connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body))
        replies = connection.recv(2**16)
        with suppress(ConnectionError):
            connection.sendall(body)
            replies += connection.makefile("rb").read()
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"404"]


def test_a_large_upload_goes_in_and_an_export_streams_out(proxy):
    mia, content = proxy.client("mia"), jsonl(planted(20_000, start=100, padding="x" * 1000))
    assert len(content) > 20 * 2**20
    assert mia.post("/api/v1/projects/p/imports", files={"file": ("big.jsonl", content)}).is_success
    assert len(content) in [path.stat().st_size for path in proxy.rankwell.home.rglob("*")]
    with mia.stream("GET", "/api/v1/projects/p/export") as reply:
        assert reply.headers["transfer-encoding"] == "chunked"
        assert [json.loads(line) for line in reply.iter_lines()] == proxy.world.export("trl")


def test_addresses_that_pages_give_out_lead_through_the_proxy(proxy):
    publish(proxy.world.deployment)
    mia = proxy.client("mia")
    assert f"{proxy.origin}/api/v1/projects/p/score" in mia.get("/projects/p/use").text
    made = mia.post("/projects/p/use/urls", data={"version": 1, "template": "chatml"})
    assert f"{proxy.origin}/api/v1/rewards/v1/chatml/" in made.text
    assert mia.get("/account/").headers["location"] == f"{proxy.origin}/account"


def test_nginx_logs_no_secret_path_even_when_rankwell_is_down(proxy):
    """It stops the web process, so it comes last."""
    browser = proxy.client(headers={"Referer": f"{proxy.origin}/welcome/PLANTED"})
    paths = ["/welcome/PLANTED", "/api/v1/rewards/v1/chatml/PLANTED", "/sign-in?next=%2Fwelcome%2FPLANTED"]
    proxy.web.terminate()
    proxy.web.wait()
    assert [browser.get(path).status_code for path in paths] == [502] * 3
    proxy.client(base_url=f"http://localhost:{proxy.plain_port}").get(paths[0])
    wait_for(lambda: (proxy.folder / "rankwell.log").read_text().count(" 502 ") == 3)
    logged = "".join(path.read_text() for path in proxy.folder.glob("*.log"))
    assert '"GET /welcome/***" 502' in logged and "PLANTED" not in logged
