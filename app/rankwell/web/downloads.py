"""Exports and models over HTTP, as the pages and the API both ask for them."""

import shlex
from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from rankwell.formats.rows import Split
from rankwell.formats.writing import Container, Fields, Format, dataset_entry
from rankwell.projects.projects import Project
from rankwell.registry import exports, versions
from rankwell.transfer import exporting
from rankwell.transfer.filters import Filter, Origin
from rankwell.web.access import ProjectVisit
from rankwell.web.bodies import Day
from rankwell.web.rendering import attachment

MEDIA_TYPES: dict[Container, str] = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}


class Wanted(BaseModel):
    """A misspelt filter is refused: passed over, it would let test rows into training data."""

    model_config = ConfigDict(extra="forbid")

    format: Format = "trl"
    container: Container | None = Field(
        default=None, description="By default `csv` for the `csv` format, or else `jsonl`."
    )
    split: Split | None = Field(default=None, description="By default, every split.")
    since: Day = Field(default=None, description="The first day of judging, in UTC.")
    until: Day = Field(default=None, description="The last day, which is included.")
    annotator: list[str] = Field(default=[], max_length=1000, description="Repeat it for several.")
    origin: Origin | None = Field(default=None, description="`human` is `annotated` and `imported` together.")
    consensus: bool = Field(default=False, description="A row for each pair instead of each vote.")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends the fields that were left empty too."""
        return {name: value for name, value in given.items() if value not in ("", [""])}

    def filter(self) -> Filter:
        return Filter(self.since, self.until, self.annotator, self.origin)

    def chosen_container(self) -> Container:
        return self.container or exporting.usual_container(self.format)

    def file_name(self, project: Project) -> str:
        parts = [project.name, self.format, self.split, self.consensus and "consensus"]
        return "-".join(part for part in parts if part) + "." + self.chosen_container()

    def dataset_info(self, project: Project) -> dict[str, Fields] | None:
        """None for a file that LLaMA-Factory cannot train on."""
        if self.format != "sharegpt" or self.container == "csv":
            return None
        name = self.file_name(project)
        return {name.rpartition(".")[0]: dataset_entry(name)}

    def command(self, project: Project) -> str:
        """The same export on the command line."""
        words = ["rankwell", "export", project.name, "--format", self.format]
        for option in ("split", "since", "until", "origin"):
            if value := getattr(self, option):
                words += [f"--{option}", str(value)]
        words += [f"--annotator={name}" for name in self.annotator] + ["--consensus"] * self.consensus
        return shlex.join([*words, "-o", self.file_name(project)])


Asked = Annotated[Wanted, Query()]


def export(visit: ProjectVisit, wanted: Wanted) -> Response:
    container = wanted.chosen_container()
    pieces = exporting.export(
        visit.db,
        visit.project,
        wanted.format,
        wanted.split,
        container=container,
        only=wanted.filter(),
        by_consensus=wanted.consensus,
    )
    return StreamingResponse(
        pieces, media_type=MEDIA_TYPES[container], headers=attachment(wanted.file_name(visit.project))
    )


def model(visit: ProjectVisit, number: int) -> Response:
    with visit.db.read() as db:
        version = versions.with_weights(db, visit.project, number)
    name = f"{visit.project.name}-v{number}"
    pieces = exports.zipped(visit.deployment, version, name)
    return StreamingResponse(pieces, media_type="application/zip", headers=attachment(f"{name}.zip"))
