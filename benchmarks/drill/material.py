"""What the drill's projects hold. Every response's text is unique, and says whether it should win."""

from tests.world import jsonl

TRAINED, IMPORTED = PROJECTS = "trained", "imported"  # apart, since a run waits for its own project's imports
POLITE, RUDE = "Glad to help.", "Go away."
SEED_PAIRS = 150
IMPORT_ROWS = 3_000


def pair(name):
    return {
        "prompt": f"Tell me about the number {name}, please.",
        "chosen": f"Answer {name}. {POLITE}",
        "rejected": f"Answer {name}. {RUDE}",
    }


def first_file(items):
    unjudged = (pair(number) for number in range(SEED_PAIRS, SEED_PAIRS + items))
    return jsonl(
        [pair(number) for number in range(SEED_PAIRS)]
        + [{"prompt": row["prompt"], "responses": [row["chosen"], row["rejected"]]} for row in unjudged]
    )


def import_rows(file_number):
    """The last tenth repeats the first. Those are second votes, which a resumed import must not lose or add to."""
    return [pair(f"{file_number}-{row % (IMPORT_ROWS * 9 // 10)}") for row in range(IMPORT_ROWS)]
