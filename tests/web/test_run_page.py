import math

import pytest

from rankwell.training.monitor import Monitor
from rankwell.web import loss_chart
from tests.needs import only_sqlite
from tests.servers import wait_for
from tests.training.running import claimed
from tests.world import planted

CURVE = {
    "over": "steps",
    "total": 40,
    "train": [[10, 0.7], [20, 0.5]],
    "validation": [[0, 0.65], [20, 0.6]],
    "best": 20,
}


def monitor_of(world):
    world.load(planted(10))
    return Monitor(world.db, claimed(world, "a/b"), lambda event: None, str)


def test_losses_are_placed_on_round_axes_with_the_kept_point():
    chart = loss_chart.of_curve(CURVE | {"train": [[10, 0.69], [20, 0.51]]})
    assert chart.lines == {"train": [(25, 5), (50, 95)], "validation": [(0, 25), (50, 50)]} and chart.kept == (50, 50)
    assert chart.x_ticks == {0: 0, 10: 25, 20: 50, 30: 75, 40: 100}
    assert chart.y_ticks == {"0.50": 100, "0.55": 75, "0.60": 50, "0.65": 25, "0.70": 0}


def test_a_curve_of_no_points_or_one_can_be_drawn():
    assert loss_chart.of_curve(CURVE | {"train": [], "validation": [[0, None]], "best": None}) is None
    chart = loss_chart.of_curve({"over": "penalties", "total": 1, "train": [[1, 0.0]], "validation": [], "best": 1})
    assert chart.lines == {"train": [(0, 100)]} and chart.kept == (0, 100)


def test_the_curve_is_written_only_when_it_changes_and_outlasts_the_run(world):
    with monitor_of(world) as monitor:
        monitor.curve(CURVE)
        wait_for(lambda: world.count("job_curves"))
        world.sql("DELETE FROM job_curves")
        monitor.log("Another heartbeat.")
        wait_for(lambda: world.count("job_lines"))
        assert world.count("job_curves") == 0
        monitor.curve(CURVE | {"train": [[10, 0.7], [20, math.nan]]})
    world["mia"].post("/projects/p/runs/1/cancel")
    assert world["rev"].get("/projects/p/runs/1").text.count("<polyline") == 2


@only_sqlite
@pytest.mark.parametrize(("seconds", "said"), [(41.2, "42 s"), (200, "3 min"), (7500, "2 h 5 min")])
def test_the_run_page_and_the_dashboard_say_how_long_is_left(world, seconds, said):
    with monitor_of(world) as monitor:
        monitor.progress("training", 10, 40, seconds)
    for path in ("/projects/p", "/projects/p/runs/1/progress"):
        assert f"Fine-tuning · 25% · about {said} left" in world["rev"].get(path).text
