"""A table's row, turned by a mapping into one of the shapes."""

from collections.abc import Iterable
from typing import Any

from rankwell.formats import cells, values, winners
from rankwell.formats.conversations import assembled
from rankwell.formats.options import Mapping
from rankwell.formats.rows import Response, RowError
from rankwell.formats.shapes.own import check_responses
from rankwell.formats.suggestion import DETAILS
from rankwell.formats.verdicts import dense_ranks
from rankwell.formats.winners import Winners

Record = dict[str, Any]


class Mapper:
    def __init__(self, mapping: Mapping, columns: Iterable[str]) -> None:
        self.mapping, self.winners = mapping, Winners(mapping)
        used = {name for field, names in mapping.columns.items() if field != "metadata" for name in names}
        self._known = set(columns)
        self._kept = [name for name in columns if name not in used]
        self._details = {field: mapping.of(field)[0] for field in DETAILS if mapping.of(field)}

    def __call__(self, record: Record) -> Record:
        # A field that only later rows have is read as it would be without a mapping.
        shaped = {name: value for name, value in record.items() if name not in self._known}
        shaped |= {field: record.get(name) for field, name in self._details.items()}
        if "ratings" in shaped:
            shaped["ratings"] = cells.structure(shaped["ratings"])
        kept = {name: record[name] for name in self._kept if record.get(name) is not None}
        given = kept.pop("metadata") if isinstance(kept.get("metadata"), dict) else {}
        shaped |= {"prompt": self._prompt(record), "metadata": given | kept}
        if self.mapping.of("chosen"):
            return shaped | {
                side: cells.text_or_messages(self._texts(side, record)[0]) for side in ("chosen", "rejected")
            }
        return shaped | self._judged(record)

    def verdict(self, record: Record) -> tuple[str, int | None]:
        """The winner's value, and the response whose text or model it repeats."""
        value = winners.spelling(record.get(self.mapping.of("winner")[0]))
        return value, winners.matching(value, self._responses(record))

    def _texts(self, field: str, record: Record) -> list[Any]:
        return [cells.as_text(record.get(name)) for name in self.mapping.of(field)]

    def _each(self, field: str, record: Record) -> list[Any]:
        """A cell for each response, from as many columns or from one that holds a list."""
        row = [record.get(name) for name in self.mapping.of(field)]
        return listed if len(row) == 1 and isinstance(listed := cells.structure(row[0]), list) else row

    def _prompt(self, record: Record) -> object:
        parts = [cells.text_or_messages(part) for part in self._texts("prompt", record) if part != ""]
        last = parts[0] if len(parts) == 1 else "\n".join(values.text("prompt", part) for part in parts)
        system, history = (next(iter(self._texts(field, record)), "") for field in ("system", "history"))
        return assembled(system, history, last)

    def _responses(self, record: Record) -> list[Response]:
        texts, sources = self._each("response", record), self._each("source", record)
        check_responses(len(texts))
        names = [_names(source) for source in sources] + [[]] * len(texts)
        return [
            Response(values.text("response", cells.as_text(text)), name)
            for text, name in zip(texts, names, strict=False)
        ]

    def _judged(self, record: Record) -> Record:
        responses = self._responses(record)
        meaning = self._winner(record, responses) if self.mapping.of("winner") else winners.UNJUDGED
        scores = self._scores(record, responses)
        # Where rows differ in their number of responses, the last cells are blank. Any other blank is an empty reply.
        both_count = len(responses) == 2 and meaning != winners.UNJUDGED
        kept = [at for at, one in enumerate(responses) if one.text or both_count or at == meaning or at in scores]
        shaped: Record = {"responses": [{"text": responses[at].text, "source": responses[at].sources} for at in kept]}
        if isinstance(meaning, int):
            shaped["best"] = kept.index(meaning)
        elif meaning == winners.TIE:
            shaped["ranks"] = [1] * len(kept)
        elif meaning == winners.ALL_BAD:
            shaped["all_bad"] = True
        elif scores:
            if len(scores) < len(kept):
                raise RowError("Some responses have a score or rank and others have none. Give all or none.")
            shaped["ranks"] = dense_ranks([scores[at] if self.mapping.best == "lowest" else -scores[at] for at in kept])
        elif self.mapping.best in ("first", "last") and len(kept) > 1:
            shaped["ranks"] = dense_ranks([at if self.mapping.best == "first" else -at for at in kept])
        return shaped

    def _winner(self, record: Record, responses: list[Response]) -> int | str:
        value = winners.spelling(record.get(column := self.mapping.of("winner")[0]))
        meaning = self.winners.meaning(value)
        if meaning in (None, winners.MATCHING) and self.winners.goes_by_row(value):
            meaning = winners.matching(value, responses)
        if meaning is None or (isinstance(meaning, int) and meaning >= len(responses)):
            raise RowError(
                "%(column)s is %(value)s, which names none of this row's responses. Correct it, or say what it means.",
                column=values.excerpt(column),
                value=values.excerpt(value),
            )
        return meaning

    def _scores(self, record: Record, responses: list[Response]) -> dict[int, float]:
        given = [cell if str(cells.as_text(cell)).strip() else None for cell in self._each("score", record)]
        if all(cell is None for cell in given):
            return {}
        numbers = values.number_per_response("score", given, len(responses))
        return {at: number for at, number in enumerate(numbers) if number is not None}


def _names(cell: object) -> list[str]:
    several = cells.structure(cell)
    listed = several if isinstance(several, list) and all(isinstance(one, str) for one in several) else [cell]
    return [name for one in listed if (name := values.name("source", one))]
