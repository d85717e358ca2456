"""What a test needs from the machine."""

import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

only_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="the public data sets are not in ../shared/data"
)


def need(found, name):
    """Without the program a test is skipped, except in CI, where it fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found
