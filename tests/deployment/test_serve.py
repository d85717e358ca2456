import signal
import socket

import psutil
import pytest

from tests.needs import only_sqlite
from tests.servers import Installation, is_gone, wait_for
from tests.world import planted


@only_sqlite
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_in_mid_run_leaves_no_process_and_the_run_is_queued_again(world, tiny_model, stop):
    world.load(planted(100))
    world.configure(recipe={"model": str(tiny_model)})
    world["mia"].post("/projects/p/runs")
    with world.installation().start("serve") as serve:
        wait_for(lambda: len(psutil.Process(serve.pid).children(recursive=True)) == 5)
        family = psutil.Process(serve.pid).children(recursive=True)
        serve.send_signal(stop)
        assert serve.wait(30) == (0 if stop == signal.SIGINT else -stop)
        wait_for(lambda: all(map(is_gone, family)), seconds=0.1 if stop == signal.SIGINT else 30)
    assert world.runs("state") == [("queued",)]


@pytest.mark.slow
def test_a_child_that_dies_is_started_again_until_that_works_and_a_second_serve_is_refused(tmp_path):
    rankwell = Installation(tmp_path / "my data 数据")
    with rankwell.start("serve") as serve:
        assert "Another `rankwell serve`" in rankwell.run("serve", check=False).stderr
        first_link = rankwell.setup_link()
        (web,) = [child for child in psutil.Process(serve.pid).children() if "web" in child.cmdline()]
        psutil.Process(serve.pid).suspend()
        web.kill()
        with wait_for(lambda: socket.create_server(("127.0.0.1", rankwell.port)), ignoring=OSError):
            psutil.Process(serve.pid).resume()
            wait_for(lambda: "Choose another --port" in rankwell.log.read_text())
        wait_for(lambda: not rankwell.run("health", "beat", check=False).returncode)
        wait_for(lambda: rankwell.setup_link() != first_link)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = Installation(tmp_path).run("serve", "--port", taken.getsockname()[1], check=False, timeout=60)
    assert done.returncode == 1 and "Choose another --port" in done.stderr and "Traceback" not in done.stderr
