"""A project far into its work, written by bulk SQL because a million items take too long through the app.

At overlap 3, the first nine tenths of its queue have been judged by two people: by one on the page, so that their
cursor stands at the end of that stretch, and by the other in an imported file, so that theirs is still at the start.
Texts are short and digests are counters, since a lease searches neither.
"""

from functools import partial

from benchmarks import bulk_sql
from benchmarks.bulk_sql import FIRST_POSITION, SHUFFLE
from rankwell.judgments import annotators
from rankwell.projects import projects
from rankwell.projects.tables import imports

ON_THE_PAGE, IMPORTED = "on-the-page", "imported"
OVERLAP = 3


def build(database, name, count):
    with database.write() as db:
        project = projects.create(db, name)
        projects.update(db, project, overlap=OVERLAP)
        people = annotators.enrol_all(db, project.id, [ON_THE_PAGE, IMPORTED])
        upload = imports.insert().values(project_id=project.id, file_name="judged.jsonl", counts={}, problems=[])
        import_id = db.scalar(upload.returning(imports.c.id))
    bulk_sql.load(database, _statements(database.is_sqlite, count, project.id, people, import_id))


def _statements(is_sqlite, count, project_id, people, import_id):
    digest = partial(bulk_sql.counted_digest, is_sqlite)
    judged, gap = count * 9 // 10, 2**32 // count
    cursor = FIRST_POSITION + (judged - 1) * gap
    worker, importer = people[ON_THE_PAGE].id, people[IMPORTED].id
    place = f"(id * {SHUFFLE} % {count})"
    new_judgments = """INSERT INTO judgments (id, project_id, item_id, annotator_id, lease_id, import_id, origin,
        order_known, purpose, digest, shown, ranks, all_bad, surplus, created_at)"""
    verdict = f"'regular', {digest('id')}, shown, json('[1,2]'), FALSE, FALSE, CURRENT_TIMESTAMP"
    return [
        f"""INSERT INTO prompts (id, project_id, digest, split, messages)
        {bulk_sql.numbers(count)}
        SELECT id, {project_id}, {digest("id")}, 'train',
            json('[{{"role":"user","content":"Question ' || id || '"}}]') FROM numbers""",
        f"""INSERT INTO responses (id, prompt_id, digest, text)
        SELECT 2 * id - k, id, {digest("2 * id - k")}, 'Answer ' || (2 * id - k)
        FROM prompts CROSS JOIN (SELECT 1 AS k UNION ALL SELECT 0) AS pair""",
        f"""INSERT INTO items (id, project_id, prompt_id, digest, position, free, withdrawn, gold, response_ids)
        SELECT id, {project_id}, id, digest, {FIRST_POSITION} + {place} * {gap},
            CASE WHEN {place} < {judged} THEN {OVERLAP - 2} ELSE {OVERLAP} END, FALSE, FALSE,
            json('[' || (2 * id - 1) || ',' || (2 * id) || ']') FROM prompts""",
        f"""INSERT INTO leases (id, project_id, item_id, annotator_id, state, sent_again, shown, shown_at, expires_at)
        SELECT {place} + 1, {project_id}, id, {worker}, 'judged', FALSE, response_ids,
            CURRENT_TIMESTAMP, CURRENT_TIMESTAMP
        FROM items WHERE position <= {cursor} ORDER BY position""",
        f"""{new_judgments}
        SELECT id, {project_id}, item_id, {worker}, id, NULL, 'annotated', TRUE, {verdict} FROM leases""",
        f"""{new_judgments}
        SELECT id + {judged}, {project_id}, item_id, {importer}, NULL, {import_id}, 'imported', FALSE, {verdict}
        FROM leases""",
        """INSERT INTO preferences (judgment_id, chosen_id, rejected_id)
        SELECT id, 2 * item_id - 1, 2 * item_id FROM judgments""",
        f"UPDATE annotators SET cursor = {cursor} WHERE id = {worker}",
    ]
