"""`python -m tools.catalogues` brings each translation's .po file in line with the strings in the source."""

from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

from rankwell.web.languages import CATALOGUES

ROOT = Path(__file__).parents[1]

# An error's first argument is its message. The command line is in English, like the logs.
_ERRORS = [
    "User",
    "NotFound",
    "Conflict",
    "Forbidden",
    "TooOften",
    "Unavailable",
    "NotSignedIn",
    "Row",
    "File",
    "Option",
    "Unmapped",
    "Run",
]
_KEYWORDS = {**DEFAULT_KEYWORDS, **{f"{name}Error": None for name in _ERRORS}}
_PLACES = {
    "templates": [("**.html", "jinja2")],
    "app/rankwell": [("cli/**", "ignore"), ("safekeeping/**", "ignore"), ("**.py", "python")],
    "worker": [("**.py", "python")],
}


def source_messages() -> Catalog:
    catalogue = Catalog()
    for folder, methods in _PLACES.items():
        for _, _, message, *_ in extract_from_dir(ROOT / folder, methods, {"**.html": {"silent": "false"}}, _KEYWORDS):
            catalogue.add(message)
    return catalogue


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file)


if __name__ == "__main__":
    for path in CATALOGUES.glob("*.po"):
        translated = read(path)
        translated.update(source_messages(), update_creation_date=False)
        with path.open("wb") as file:
            write_po(file, translated, width=120, no_location=True, ignore_obsolete=True)
