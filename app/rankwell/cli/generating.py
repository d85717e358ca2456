"""The command that samples responses."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from rankwell.cli.output import AsJson, ProjectName, print_json, say
from rankwell.cli.watching import watching
from rankwell.generation.orders import Order

app = typer.Typer()

_NOTES = {
    "cut_off": "Responses cut off by the token limit: {:,}.",
    "duplicates": "Duplicates set aside: {:,}.",
    "empty": "Empty replies set aside: {:,}.",
    "short": "Prompts left short of different responses: {:,}. A higher --temperature tries them again.",
}


@app.command()
def generate(
    project: ProjectName,
    model: Annotated[
        list[str], typer.Option(help="A hub name, a local folder, or ENDPOINT:MODEL. Repeat it for several.")
    ],
    more: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Further models.")] = None,
    n: Annotated[int, typer.Option("-n", help="Different responses from each model, for each prompt.")] = Order.n,
    next_round: Annotated[
        bool, typer.Option("--next-round", help="Add to prompts that have items, and queue the new against the old.")
    ] = False,
    against: Annotated[int, typer.Option(help="Earlier responses in each item of a next round.")] = Order.against,
    limit: Annotated[int | None, typer.Option(help="Only so many prompts.  [default: all]")] = None,
    temperature: Annotated[float, typer.Option(help="0 always takes the likeliest token.")] = Order.temperature,
    top_p: Annotated[float, typer.Option(help="Sample within this share of the probability.")] = Order.top_p,
    max_tokens: Annotated[int, typer.Option(help="A longer reply is cut off, and marked.")] = Order.max_tokens,
    label: Annotated[str | None, typer.Option(help="Record the responses under this name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Sample responses for the prompts that lack them, here and now, and queue them for annotators.

    Each reply is stored as it arrives, so running this again asks only for what is still missing.
    """
    import signal

    from rankwell.core.deployment import Deployment
    from rankwell.generation import endpoints, foreground, generations, naming, needs
    from rankwell.projects import projects

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    deployment = Deployment.open()
    models = naming.models(endpoints.read(deployment.settings), [*model, *(more or [])], label, unlisted=True)
    order = Order(models, n, next_round, against, limit, temperature, top_p, max_tokens)
    with deployment.db.read() as db:
        found = projects.named(db, project)
    with watching(with_counts=True) as watch:
        generation = foreground.generate(deployment, found, order, watch)
    with deployment.db.read() as db:
        waiting = needs.count_waiting(db, found.id)
    result = generation.counts | {"waiting": waiting, "problems": generations.problems_of(generation)}
    for problem in result["problems"]:
        say("Prompts skipped: {prompts:,}. {reason}".format_map(problem))
    if as_json:
        print_json(result)
    else:
        typer.echo("\n".join(_sentences(result, order)))


def _sentences(result: dict[str, Any], order: Order) -> Iterator[str]:
    yield "Added {responses:,} responses and {items:,} items.".format_map(result)
    yield from (note.format(result[name]) for name, note in _NOTES.items() if result[name])
    if result["waiting"]:
        yield f"Prompts that have no item yet: {result['waiting']:,}. An item takes two different responses."
    if any(value for name, value in result.items() if name != "waiting"):
        return
    if order.next_round:
        yield "No prompt with an item lacks responses under this name. For a new checkpoint of that name, give --label."
    elif not result["waiting"]:
        yield "No prompt awaits responses. Import some, or add to those that have items with --next-round."
