"""The estimate of the time left."""

from rankwell_worker.reward import events
from tests.reward.runs import Heard


def test_the_time_left_goes_by_the_pace_since_the_stage_began_or_resumed(monkeypatch):
    heard = Heard()
    for now, stage, done in [(0, "encoding", 0), (50, "training", 40), (51, "training", 41), (70, "training", 50)]:
        monkeypatch.setattr(events.time, "monotonic", lambda now=now: now)
        heard.progress(stage, done, 100)
    assert [event["seconds_left"] for event in heard.of("progress")] == [None, None, None, 100]
