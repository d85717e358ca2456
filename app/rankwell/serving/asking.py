"""What may be asked of a model, and which version answers."""

from dataclasses import dataclass

from rankwell.core.database import Database
from rankwell.core.errors import ConflictError, UserError
from rankwell.formats import conversations, values
from rankwell.formats.rows import Message, RowError
from rankwell.projects.projects import Project
from rankwell.registry import retention, versions
from rankwell.registry.versions import Version

MAX_BODY = 16 * 2**20
MAX_RESPONSES = 1024

Group = tuple[list[Message], list[str]]  # a prompt and its responses


@dataclass(frozen=True)
class Question:
    version_id: int
    follows_live: bool  # the caller named no version
    groups: list[Group]

    @property
    def size(self) -> int:
        return sum(len(responses) for _, responses in self.groups)


@dataclass(frozen=True)
class Answer:
    version: int
    scores: list[float]
    truncated: int = 0  # responses that were cut to the version's limits, or whose prompt was


def group(prompt: object, responses: object) -> Group:
    """From the two fields of a request, or of a file's row."""
    if prompt is None or responses is None:
        raise UserError("Give both prompt and responses, the latter as a list of texts.")
    try:
        messages = conversations.read_messages("prompt", prompt)
        conversations.check_prompt(messages)
        entries = values.items("responses", responses)
        check_count(len(entries))
        texts = [entry.get("text", entry.get("content")) if isinstance(entry, dict) else entry for entry in entries]
        return messages, [values.text("responses", text) for text in texts]
    except RowError as error:
        raise UserError(error.message, **error.values) from None


def check_count(responses: int) -> None:
    if responses > MAX_RESPONSES:
        raise UserError(
            "That is %(count)s responses, and the limit is %(limit)s at a time. Send them in parts.",
            count=responses,
            limit=MAX_RESPONSES,
        )


def version_for(database: Database, project: Project, number: int | None) -> Version:
    """The version named or else the live one, kept from pruning since it is about to score."""
    with database.read() as db:
        version = versions.with_weights(db, project, number) if number else versions.live(db, project.id)
    if version is None:
        raise ConflictError(
            "“%(name)s” has no live version. Train one, make one live under Models, or name a version.",
            name=project.name,
        )
    retention.use(database, project, version)
    return version
