"""Another tool's record, from which a shape takes its own fields."""

from typing import Any

from rankwell.formats import cells
from rankwell.formats.columns import squeezed


class Foreign:
    """Fields are asked for in lower case, without separators."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.rest = dict(record)
        self._names = {squeezed(name): name for name in record}

    def take(self, name: str) -> Any:
        return self.rest.pop(self._names[name], None) if name in self._names else None

    def nested(self, name: str) -> Any:
        """A list or an object, which a table holds as text."""
        return cells.structure(self.take(name))

    def rename(self, name: str, field: str) -> dict[str, Any]:
        """Unless the record has that field as well."""
        return {} if squeezed(field) in self._names else {field: self.take(name)}
