"""What `rankwell check` reports."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["database", "reference", "counter", "text", "judgment", "preferences", "lease", "evaluation", "files"]

LISTED = 20  # of each kind
RESTORE = "Restore a backup from before this happened."
REPAIR = "Run `rankwell check --repair`."


@dataclass(frozen=True)
class Finding:
    kind: Kind
    place: str
    problem: str
    remedy: str


@dataclass
class Report:
    checked: dict[str, int] = field(default_factory=lambda: {"judgments": 0, "preferences": 0, "versions": 0})
    findings: list[Finding] = field(default_factory=list)
    found: Counter[Kind] = field(default_factory=Counter)  # with those that are not listed
    repaired: int = 0
    leftovers: list[str] = field(default_factory=list)  # folders that nothing needs, as a crash may leave them

    @property
    def ok(self) -> bool:
        return not self.findings

    def add(self, kind: Kind, place: str, problem: str, remedy: str) -> None:
        self.found[kind] += 1
        if self.found[kind] <= LISTED:
            self.findings.append(Finding(kind, place, problem, remedy))
