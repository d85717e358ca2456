"""The languages of the pages, and which one a request wants."""

import io
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from fastapi import Request

from rankwell.core.errors import UserError

LANGUAGES = {"en": "English", "zh-Hans": "简体中文"}
LANGUAGE_COOKIE = "rankwell_language"
CATALOGUES = Path(__file__).parent / "catalogues"


def language_of(request: Request) -> str:
    """The one chosen here, or else the first of the browser's that Rankwell speaks."""
    if (chosen := request.cookies.get(LANGUAGE_COOKIE)) in LANGUAGES:
        return chosen
    for wanted in request.headers.get("accept-language", "").lower().split(","):
        for language in LANGUAGES:
            if wanted.strip().startswith(language[:2]):
                return language
    return "en"


@cache
def translations(language: str) -> NullTranslations:
    """Compiled from the .po file on first use, so that there is no built file to fall behind."""
    if language == "en":
        return NullTranslations()
    compiled = io.BytesIO()
    with (CATALOGUES / f"{language}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)


def explain(language: str, error: UserError) -> str:
    return translations(language).gettext(error.message) % error.values
