"""A team's project with any number of judgments, to time pages and commands on.

Each item is a pair of 2 KB with two sources. Fifty annotators have judged nine tenths of the items at overlap 3: a
third of those in twenty imported files, and the rest on the page. Each has also answered every gold item. One vote in
eight dissents on the first half of the items and none on the second, where a list of disagreements so finds nothing.
A function of the text scores the two versions, since no page's time depends on the source of the scores.
"""

import time
import zlib
from functools import partial

import orjson
import sqlalchemy as sa

from benchmarks import bulk_sql, workload
from benchmarks.bulk_sql import FIRST_POSITION, SHUFFLE
from benchmarks.results import note
from benchmarks.subject import PROJECT
from rankwell.core.columns import now
from rankwell.judgments import annotators
from rankwell.projects import projects
from rankwell.projects.tables import imports
from rankwell.quality import measuring
from rankwell.training import workplace
from tests.scored import publish

ANNOTATORS, OVERLAP, IMPORTS = 50, 3, 20
_TEXTS = 997  # different ones, to each of which its row's number is added


def build(rankwell, judgments):
    """It must be the database's first project, so that every id is known."""
    with rankwell.db.write() as db:
        project = projects.create(db, PROJECT)
        projects.update(db, project, overlap=OVERLAP, schedule_on=False)
        annotators.enrol_all(db, project.id, [name_of(number) for number in range(1, ANNOTATORS + 1)])
        done = {"project_id": project.id, "file_name": "judged.jsonl", "counts": {}, "problems": []}
        db.execute(imports.insert(), [done | {"finished_at": now()}] * IMPORTS)
        db.execute(sa.text("CREATE TABLE texts (n BIGINT PRIMARY KEY, opening TEXT, answer TEXT, quoted TEXT)"))
        db.execute(sa.text("INSERT INTO texts VALUES (:n, :opening, :answer, :quoted)"), list(_texts()))
    bulk_sql.load(rankwell.db, [*_statements(rankwell.db.is_sqlite, judgments), "DROP TABLE texts"])
    for name in ("the first version's", "the second version's"):
        _noting(f"{name} snapshot and evaluation", publish, rankwell.deployment, _score, project=PROJECT)
    workplace.sweep(rankwell.deployment)
    for name in range(1, ANNOTATORS + 1):
        rankwell.add_annotator(name_of(name))
    _noting("the tick's measurement of the annotators", measuring.measure_due, rankwell.db)


def name_of(annotator_id):
    return f"rater {annotator_id:02}"


def _noting(what, function, *arguments, **options):
    began, worked = time.perf_counter(), time.process_time()
    function(*arguments, **options)
    note(f"  {what}: {time.perf_counter() - began:.1f} s, {time.process_time() - worked:.1f} s of them in this process")


def _score(text):
    return int(text.split()[-1]) % 2 + zlib.crc32(text.encode()) / 2**31


def _texts():
    for n, pair in enumerate(workload.pairs(_TEXTS)):
        opening, answer = pair["prompt"] + " ", pair["responses"][0] + " "
        yield {"n": n, "opening": '[{"content":' + _unclosed(opening), "answer": answer, "quoted": _unclosed(answer)}


def _unclosed(text):
    return orjson.dumps(text).decode().removesuffix('"')


def _statements(is_sqlite, judgments):
    digest = partial(bulk_sql.true_digest, is_sqlite)
    messages = f"""(SELECT opening FROM texts WHERE n = id % {_TEXTS}) || id || '","role":"user"}}]'"""
    answer, quoted = (f"(SELECT {form} FROM texts WHERE n = (2 * id - k) % {_TEXTS})" for form in ("answer", "quoted"))
    quoted += """ || (2 * id - k) || '"'"""
    scattered = "randomblob(16)" if is_sqlite else "uuid_send(gen_random_uuid())"
    gold = max(2, judgments // 5_000)
    judged = -(-(judgments - gold * (ANNOTATORS + 1)) // OVERLAP)
    count = gold + judged * 10 // 9  # the gold items come first
    gap, place = 2**32 // count, f"((id - {gold}) * {SHUFFLE} % {count - gold})"
    cursor, in_files = FIRST_POSITION + (judged - 1) * gap, count // 3
    its_import = f"CASE WHEN id <= {in_files} THEN 1 + (id - 1) * {IMPORTS} / {in_files} ELSE {IMPORTS} END"
    voter = f"1 + (id * 7 + k * (1 + id % 16)) % {ANNOTATORS}"
    votes = f"""items CROSS JOIN (SELECT 0 AS k UNION ALL SELECT 1 UNION ALL SELECT 2) AS votes
        WHERE NOT gold AND position <= {cursor}"""
    shown = "json('[' || (2 * id - k % 2) || ',' || (2 * id - 1 + k % 2) || ']')"

    def judgments_from(origin, order_known, rows):
        """The response with the odd id is the better one."""
        dissents = f"(item_id > {gold} AND item_id <= {count // 2} AND (item_id * 31 + who * 17) % 8 = 0)"
        first_is_odd = "(CAST(shown ->> 0 AS BIGINT) % 2 = 1)"
        return f"""INSERT INTO judgments (project_id, item_id, annotator_id, lease_id, import_id, origin, order_known,
            purpose, digest, shown, ranks, all_bad, surplus, seconds, created_at)
        SELECT 1, item_id, who, lease_id, CAST(import_id AS BIGINT), '{origin}', {order_known}, purpose, {scattered},
            shown, json(CASE WHEN {first_is_odd} <> {dissents} THEN '[1,2]' ELSE '[2,1]' END), FALSE, FALSE,
            5 + item_id % 40, CURRENT_TIMESTAMP FROM ({rows}) AS given"""

    new_leases = """INSERT INTO leases (project_id, item_id, annotator_id, shown, chosen_by, flag, state, sent_again,
        shown_at, expires_at)"""
    closed = "FALSE, CURRENT_TIMESTAMP, CURRENT_TIMESTAMP"
    nobody = "CAST(NULL AS BIGINT)"
    return [
        f"""INSERT INTO prompts (id, project_id, digest, import_id, split, messages) {bulk_sql.numbers(count)}
        SELECT id, 1, {digest(messages)}, {its_import},
            CASE WHEN id <= {gold} OR id % 20 >= 5 THEN 'train' WHEN id % 20 < 3 THEN 'test' ELSE 'validation' END,
            json({messages}) FROM numbers""",
        """INSERT INTO groups (digest, project_id, split, import_id)
        SELECT digest, 1, split, import_id FROM prompts ORDER BY digest""",
        f"""INSERT INTO responses (id, prompt_id, digest, import_id, text)
        SELECT 2 * id - k, id, {digest(quoted)}, import_id, {answer} || (2 * id - k)
        FROM (SELECT id, import_id, k FROM prompts CROSS JOIN (SELECT 1 AS k UNION ALL SELECT 0) AS pair
            ORDER BY id, k DESC) AS wanted""",
        """INSERT INTO sources (response_id, name, import_id)
        SELECT id, 'model ' || (id * id / 3 % 7), import_id FROM responses""",
        f"""INSERT INTO items (id, project_id, prompt_id, digest, import_id, external_id, position, free, withdrawn,
            gold, response_ids)
        SELECT id, 1, id, digest, import_id, 'row-' || id,
            {FIRST_POSITION} + CASE WHEN id <= {gold} THEN id ELSE {place} * {gap} END,
            CASE WHEN id <= {gold} THEN {OVERLAP - 1} WHEN {place} < {judged} THEN 0 ELSE {OVERLAP} END,
            FALSE, id <= {gold}, json('[' || (2 * id - 1) || ',' || (2 * id) || ']') FROM prompts""",
        f"""{new_leases} SELECT 1, items.id, annotators.id, response_ids, 'gold', NULL, 'judged', {closed}
        FROM items CROSS JOIN annotators WHERE gold""",
        f"""{new_leases} SELECT 1, id, {voter}, {shown}, 'random', NULL, 'judged', {closed}
        FROM {votes} AND id > {in_files} ORDER BY position, k""",
        f"""{new_leases} SELECT 1, id, 1 + id % {ANNOTATORS}, response_ids, 'random', 'Unclear', 'skipped', {closed}
        FROM items WHERE position > {cursor} ORDER BY position DESC LIMIT 10""",
        judgments_from(
            "imported",
            "FALSE",
            f"""SELECT id AS item_id, {nobody} AS who, {nobody} AS lease_id, import_id, 'regular' AS purpose,
                response_ids AS shown FROM items WHERE gold
            UNION ALL SELECT id, {voter}, NULL, import_id, 'regular', response_ids FROM {votes} AND id <= {in_files}
            ORDER BY item_id""",
        ),
        judgments_from(
            "annotated",
            "TRUE",
            """SELECT item_id, annotator_id AS who, id AS lease_id, NULL AS import_id, shown,
                CASE WHEN chosen_by = 'gold' THEN 'gold' ELSE 'regular' END AS purpose
            FROM leases WHERE state = 'judged' ORDER BY id""",
        ),
        """INSERT INTO preferences (judgment_id, chosen_id, rejected_id)
        SELECT id, CAST(shown ->> (CAST(ranks ->> 0 AS INTEGER) - 1) AS BIGINT),
            CAST(shown ->> (CAST(ranks ->> 1 AS INTEGER) - 1) AS BIGINT) FROM judgments WHERE purpose <> 'gold'""",
        f"UPDATE annotators SET cursor = {cursor}",
    ]
