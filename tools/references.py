"""`python -m tools.references` writes docs/commands.md and docs/settings.md from the code.

An environment variable is described where it is read: by its option's help, or by a comment that runs
`#: NAME (default): meaning`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer

from rankwell import cli
from rankwell.projects import projects, tables
from rankwell.training import recipe
from rankwell.web.api.projects import Settings

ROOT = Path(__file__).parents[1]
SOURCES = sorted(path for folder in ("app", "worker") for path in (ROOT / folder).rglob("*.py"))

_NOTICE = "<!-- Written by `python -m tools.references`. Change the code, and run that. -->"
_DESCRIBED = re.compile(r"#: ([A-Z_]+) \((.*?)\): (.*(?:\n *#: (?![A-Z_]+ \().*)*)")

_COMMANDS = """# Commands

Commands work with or without a running server, on the data that the [environment](settings.md#environment) names.
Results go to standard output, and progress and errors to standard error. With `--json` the result is one JSON object;
after a failure it is `{"error": "..."}`, except that a wrong option prints only the usage, with exit status 2."""

_PROJECT = """## A project

A manager changes these under **Settings**, or by [`PATCH settings`](api.md#projects).
[Reviewing](reviewing.md) explains second votes, gold and the qualification round."""

_RECIPE = """## The recipe

[How a project's model is trained](projects.md#the-recipe). Each field is also an option of
[`rankwell train`](commands.md#train). What has no default here, the worker [fills in](reward-model.md)."""


def commands_page() -> str:
    commands = dict(_commands(typer.main.get_command(cli.app)))
    index = ((f"[`{name}`](#{name.replace(' ', '-')})", _paragraphs(one.help)[0]) for name, one in commands.items())
    parts = [_NOTICE, _COMMANDS, _table(("command", "does"), index)]
    for name, command in commands.items():
        arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
        parts += [f"## {name}", " ".join(["    rankwell", name, *arguments]), *_paragraphs(command.help)[1:]]
        if rows := [_option(command, one) for one in command.params if one.help and one.metavar != "PROJECT"]:
            parts.append(_table(("option", "meaning"), rows))
    return "\n\n".join(parts) + "\n"


def settings_page() -> str:
    environment = ((f"`{name}`", *described) for name, described in variables().items())
    parts = [_NOTICE, "# Settings", "## Environment", _table(("variable", "default", "meaning"), environment)]
    parts += [_PROJECT, _table(("setting", "default", "values", "meaning"), _project_settings())]
    parts += [_RECIPE, _table(("field", "default", "values", "meaning"), _recipe_fields())]
    return "\n\n".join(parts) + "\n"


def variables() -> dict[str, tuple[str, str]]:
    """Each one's default and meaning."""
    found = {
        name: (default, re.sub(r"\n *#: ", " ", meaning))
        for path in sorted(SOURCES, key=lambda path: path.name != "settings.py")
        for name, default, meaning in _DESCRIBED.findall(path.read_text("utf-8"))
    }
    for name, command in _commands(typer.main.get_command(cli.app)):
        for option in command.params:
            if option.envvar:
                found[option.envvar] = (_value(option.default), f"For `rankwell {name}`. {option.help}")
    return found


def _commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
        elif not command.hidden:
            yield prefix + name, command


def _option(command: Any, option: Any) -> tuple[str, str]:
    """As `--help` has it."""
    usage, meaning = option.get_help_record(typer.Context(command))
    usage = option.metavar if option.param_type_name == "argument" else usage.replace(" range>", ">")
    return f"`{usage}`", " ".join(meaning.split())


def _project_settings() -> Iterator[tuple[str, ...]]:
    for name, field in Settings.model_fields.items():
        column: Any = tables.projects.c[name]
        default = column.default.arg if column.default else int(column.server_default.arg)
        values = "{:,} to {:,}".format(*projects.RANGES[name]) if name in projects.RANGES else ""
        yield f"`{name}`", _value(default), values or _choices(field.annotation), field.description or ""


def _recipe_fields() -> Iterator[tuple[str, ...]]:
    train = dict(_commands(typer.main.get_command(cli.app)))["train"]
    meanings, types = {option.name: option.help for option in train.params}, get_type_hints(recipe.Recipe)
    for name, default in asdict(recipe.Recipe()).items():
        values = _choices(types[name])
        if span := recipe.RANGES.get(name):
            values = ("{:,} to {:,}" if span.whole else "above {:,}, up to {:,}").format(span.low, span.high)
        yield f"`{name}`", _value(default), values, meanings[name]


def _choices(annotation: object) -> str:
    return ", ".join(_value(choice) for choice in get_args(annotation) if isinstance(choice, str))


def _value(value: object) -> str:
    return "" if value is None else f"`{value}`".lower()


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [heads, *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


PAGES = {ROOT / "docs/commands.md": commands_page, ROOT / "docs/settings.md": settings_page}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page(), "utf-8")
