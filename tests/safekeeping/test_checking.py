import json
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from rankwell.projects import projects
from rankwell.registry import inventory, promotion, retention
from rankwell.safekeeping import checking
from rankwell.safekeeping.findings import LISTED
from tests import scored
from tests.world import planted, ranked, unjudged


def check(world, **options):
    return checking.check(world.deployment, **options)


def found(world):
    return [(finding.kind, finding.place) for finding in check(world).findings]


def sqlite_shell(world):
    return closing(sqlite3.connect(world.deployment.home / "rankwell.db", isolation_level=None))


def test_ties_revisions_undoing_gold_and_all_bad_raise_no_alarm(world):
    world.load([*ranked(6), *planted(1, gold=True), *unjudged(4, responses=3)])
    ann = world["cy"]
    for verdict in ({"ranks": [1, 1, 2]}, {"best": 2}, {"all_bad": True}):
        while len((lease := ann.lease())["responses"]) != 3:
            ann.judge(lease, best=0)
        assert ann.judge(lease, **verdict).status_code == 200
    assert ann.on_page("undo", lease=lease["lease"]).status_code == 200
    report = check(world)
    assert report.ok and world.count("judgments WHERE superseded_at IS NOT NULL") == 1
    assert report.checked == {name: world.count(name) for name in ("judgments", "preferences", "versions")}


def test_missing_reversed_and_surplus_preferences_are_found_and_repaired(world):
    world.load(planted(4))
    before = world.sql("SELECT * FROM preferences WHERE judgment_id <> 3 ORDER BY 1")
    world.sql("DELETE FROM preferences WHERE judgment_id = 1")
    world.sql("UPDATE preferences SET chosen_id = rejected_id, rejected_id = chosen_id WHERE judgment_id = 2")
    world.sql("UPDATE judgments SET superseded_at = created_at WHERE id = 3")
    assert found(world) == [("preferences", f"project p, item {n}, judgment {n}") for n in (1, 2, 3)]
    assert check(world, repair=True).repaired == 3
    assert check(world).ok and world.sql("SELECT * FROM preferences ORDER BY 1") == before


def test_a_verdict_that_cannot_be_derived_from_is_found_and_not_called_repaired(world):
    world.load(planted(2))
    world.sql("UPDATE judgments SET ranks = '[1]' WHERE id = 1")
    world.sql("UPDATE judgments SET shown = '[998, 999]' WHERE id = 2")
    report = check(world, repair=True)
    assert [finding.kind for finding in report.findings] == ["judgment", "judgment"] and report.repaired == 0


def test_a_prompt_or_response_that_has_changed_is_found_and_erasing_its_item_clears_that(world):
    world.load([*planted(3), {"prompt": "等一下 🙂"}, {"prompt": '"\\n"', "responses": ["", "好\r\n"]}])
    assert check(world).ok
    world.sql("UPDATE prompts SET messages = '[]' WHERE id IN (2, 4)")
    world.sql("UPDATE responses SET text = text || '.' WHERE id = 5")
    places = ["item 2, prompt 2", "prompt 4", "item 3, response 5"]
    assert found(world) == [("text", f"project p, {place}") for place in places]
    world["mia"].delete("/api/v1/projects/p/items/3")
    assert len(found(world)) == 2


def test_a_lost_judgment_and_a_lost_evaluation_are_found(world):
    world.load(planted(20) + unjudged(1))
    world["ann"].judge(world["ann"].lease(), best=0)
    scored.publish(world.deployment)
    world.sql("DELETE FROM judgments WHERE lease_id IS NOT NULL")
    world.sql("DELETE FROM evaluations")
    assert found(world) == [("lease", "project p, item 21, lease 1"), ("evaluation", "project p, version 1")]


def test_a_counter_that_a_copy_by_hand_left_behind_is_found_and_repaired(world):
    world.load(planted(10))
    rewind = "UPDATE sqlite_sequence SET seq = 1 WHERE name = 'items'"
    world.sql(rewind if world.db.is_sqlite else "SELECT setval('items_id_seq', 1)")
    assert found(world) == [("counter", "table items")]
    assert check(world, repair=True).repaired == 1 and world.load(planted(20)).counts.items == 10


@pytest.mark.parametrize("database_kind", ["sqlite"])
class TestOnOneDatabase:
    def test_rows_that_point_nowhere_are_found(self, world):
        world.load(planted(2))
        with sqlite_shell(world) as shell:
            shell.execute("DELETE FROM judgments WHERE id = 1")
        assert found(world) == [("reference", "table preferences")]

    def test_a_text_that_can_no_longer_be_decoded_is_found(self, world):
        world.load(planted(1))
        world.sql("UPDATE prompts SET messages = '[{'")
        world.sql("UPDATE responses SET text = CAST(x'41ff' AS TEXT) WHERE id = 2")
        assert found(world) == [("text", "project p, item 1, prompt 1"), ("text", "project p, item 1, response 2")]

    def test_a_damaged_database_file_is_found(self, world):
        world.load(planted(2))
        with sqlite_shell(world) as shell:
            [(page,)] = shell.execute("SELECT rootpage FROM sqlite_master WHERE name = 'responses'")
        world.db.engine.dispose()
        with (world.deployment.home / "rankwell.db").open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 100)
        assert found(world) == [("database", str(world.deployment.home / "rankwell.db"))]

    def test_a_versions_missing_changed_and_swapped_files_are_found(self, world):
        world.load(planted(20))
        folders = [scored.publish(world.deployment).folder(world.deployment.home) for _ in range(5)]
        assert check(world).ok
        shutil.rmtree(folders[0])
        (folders[1] / "model/README.md").unlink()
        with (folders[2] / "model/model.safetensors").open("r+b") as weights:
            weights.write(b"W")
        shutil.copytree(folders[4], folders[3], dirs_exist_ok=True)
        (folders[4] / inventory.NAME).write_text("[")
        assert [finding.problem.partition(": ")[2] for finding in check(world).findings] == [
            "its folder is missing.",
            "README.md is missing.",
            "model.safetensors is damaged.",
            "its folder holds the model of another run.",
            "inventory.json is damaged.",
        ]

    def test_folders_that_a_crash_left_are_named_and_are_no_fault(self, world):
        world.load(planted(20))
        home = world.deployment.home
        first, _ = scored.publish(world.deployment, lambda text: 0.0), scored.publish(world.deployment)
        world.sql("UPDATE versions SET pruned_at = created_at WHERE number = 1")
        for stray in ("models/1/3", "models/7/1"):
            (home / stray).mkdir(parents=True)
        report = check(world)
        assert report.ok
        assert report.leftovers == [f"{home}/models/1/3", str(first.model_folder(home)), f"{home}/models/7"]

    def test_a_version_that_is_pruned_during_the_check_raises_no_alarm(self, world, monkeypatch):
        world.load(planted(20))
        first = scored.publish(world.deployment, lambda text: 0.0)
        monkeypatch.setattr(retention, "NEWEST_KEPT", 1)
        report = check(world, progress=lambda stage, *_: "models" in stage and scored.publish(world.deployment))
        assert report.ok and not report.leftovers and not first.model_folder(world.deployment.home).exists()

    @pytest.mark.slow
    def test_the_command_names_the_place_and_the_remedy_and_exits_with_1(self, world):
        world.load(planted(LISTED + 2))
        world.sql("DELETE FROM preferences")
        failed = world.installation().run("check", check=False)
        assert failed.returncode == 1 and "item 1, judgment 1\n" in failed.stdout
        assert "rankwell check --repair" in failed.stdout and "And 2 more" in failed.stdout
        mended = json.loads(world.installation().run("check", "--repair", "--json").stdout)
        assert (mended["ok"], mended["findings"], mended["repaired"]) == (True, [], LISTED + 2)


@pytest.mark.slow
def test_a_version_that_is_being_published_is_no_leftover(world, monkeypatch):
    world.load(planted(20))
    reports, publish = [], promotion.publish
    checker = threading.Thread(target=lambda: reports.append(check(world)))

    def publish_slowly(db, *arguments, **values):
        projects.hold(db, 1)  # as a run does
        version = publish(db, *arguments, **values)
        checker.start()
        checker.join(0.5)
        return version

    monkeypatch.setattr(promotion, "publish", publish_slowly)
    scored.publish(world.deployment)
    checker.join()
    assert reports[0].ok and reports[0].leftovers == []


@pytest.mark.slow
def test_commands_in_a_mistyped_folder_say_that_it_holds_nothing(world, tmp_path):
    checked = world.installation().run("check", check=False)
    assert checked.returncode == 1 and not checked.stdout and str(world.deployment.home) in checked.stderr
    assert "no users and no projects" in world.installation().run("backup", tmp_path / "b.zip").stderr


@pytest.mark.slow
def test_one_of_a_thing_is_counted_in_the_singular(world):
    world.load(planted(1))
    assert world.installation().run("check").stdout == "Checked 1 judgment, 1 preference and 0 versions. All is well.\n"
