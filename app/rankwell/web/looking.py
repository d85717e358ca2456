"""Lists that may take long to fill. A page shows what it has found in a moment, and then asks for more by itself."""

from typing import Annotated

from fastapi import Depends, Query

from rankwell.core.columns import MAX_ID
from rankwell.core.scanning import Scan
from rankwell.reports.browsing import PAGE_SIZE

SECONDS = 0.05
MAX_SEARCH = 500  # characters

Cursor = Annotated[int, Query(ge=0, le=MAX_ID)]
_IDS = rf"^([0-9]{{1,18}}(,[0-9]{{1,18}}){{0,{PAGE_SIZE}}})?$"


async def _scan(after: Cursor = 0, reached: Cursor = 0, found: Annotated[str, Query(pattern=_IDS)] = "") -> Scan:
    return Scan(reached or after, [int(one) for one in found.split(",") if one], SECONDS)


Looking = Annotated[Scan, Depends(_scan)]
