import pytest

from rankwell.cli import watching
from rankwell.cli.output import progress_bar


@pytest.fixture
def shown(monkeypatch):
    """Gives the bars that a terminal would show now."""
    bar = progress_bar("{task.fields[figures]}")
    monkeypatch.setattr(watching, "progress_bar", lambda *columns: bar)
    return lambda: [(t.description, t.completed, t.total, t.fields["figures"]) for t in bar.tasks if t.visible]


def progress(stage, done=None, total=None, seconds_left=None):
    return {"event": "progress", "stage": stage, "done": done, "total": total, "seconds_left": seconds_left}


def test_only_the_present_stage_has_a_bar_and_one_of_unknown_length_shows_no_share(shown):
    with watching.watching(with_counts=True) as watch:
        watch(progress("encoding", 5, 10, 61))
        assert shown() == [("encoding", 5, 10, "5 of 10 (about 0:01:01 left)")]
        watch(progress("saving"))
        assert shown() == [("saving", 0, None, "")]
        watch(progress("encoding", 1, 2))
        assert shown() == [("encoding", 1, 2, "1 of 2 ")]


def test_an_import_goes_by_its_files_name_and_says_each_rejected_line(shown, capsys):
    with watching.watching("rows.csv") as watch:
        watch(progress("importing", 1, 4))
        watch({"event": "rejected", "line": 3, "cause": "No prompt."})
        assert shown() == [("rows.csv", 1, 4, "")]
    assert "rows.csv, line 3: No prompt." in capsys.readouterr().err
