"""A lasting process's log, on standard error: JSON lines, or text on a terminal. It holds no secret and no user's text.

A caller adds fields with `extra={"fields": {...}}`.
"""

import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime

from rankwell.core.text import printable

log = logging.getLogger(__name__)

_SECRET = re.compile(
    r"""(
        ://[^\s/:@]*:(?=\S*@)  # a password in a URL
        | password= | Bearer\s | /welcome/(?!\{) | /rewards/v\d+/
        | \b(?:rw|hf)_(?=[\w-]{30})
    ) (?: (?<=:)\S*(?=@) | \S+ )""",
    re.VERBOSE,
)
# These speak of code, files and sizes. Any other, such as KeyError or ValueError, may quote a value.
_TELLING = (AttributeError, ImportError, IndexError, MemoryError, NameError, TypeError, ZeroDivisionError, RuntimeError)
_TELLING_NAMES = ("OperationalError", "OutOfMemoryError", "SafetensorError", "TimeoutError", "ConnectionError")


def start(process: str) -> None:
    """From now on the libraries' warnings and every uncaught exception go to this log too."""
    from rankwell.core.settings import Settings  # `rankwell --help` needs none

    settings = Settings.from_environment()
    as_json = settings.log_format == "json" if settings.log_format else not sys.stderr.isatty()
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(process, as_json=as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)  # lower, libraries log SQL and URLs
    for name in ("rankwell", "rankwell_worker"):
        logging.getLogger(name).setLevel(settings.log_level.upper())
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # its report of a failed write prints the record's arguments
    sys.excepthook = lambda _kind, error, _traceback: log.critical("The process failed.", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread failed.", exc_info=failure.exc_value)
    log.log(logging.INFO if as_json else logging.DEBUG, "Starting.")


def is_json() -> bool:
    """Whether this process has started a log in JSON, so that nothing else should be written to standard error."""
    return any(isinstance(one.formatter, Lines) and one.formatter.as_json for one in logging.root.handlers)


class Lines(logging.Formatter):
    def __init__(self, process: str, *, as_json: bool) -> None:
        super().__init__()
        self._process, self.as_json = process, as_json

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        moment, message = datetime.fromtimestamp(record.created, UTC), _masked(_message(record, error))
        fields = {name: value for name, value in getattr(record, "fields", {}).items() if value is not None}
        trace = _masked("".join(_traceback(error)).rstrip()) if error else ""
        if self.as_json:
            line = {"time": moment.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
            whence = {"process": self._process, "pid": record.process, "logger": record.name, "message": message}
            return json.dumps(line | whence | fields | ({"traceback": trace} if trace else {}), default=str)
        words = [f"{moment.astimezone():%H:%M:%S} {record.levelname.lower():7} {self._process}: {message}"]
        words += [f"{name}={json.dumps(value, ensure_ascii=False, default=str)}" for name, value in fields.items()]
        return printable(" ".join(words).replace("\n", " ") + (f"\n{trace}" if trace else ""))


def _message(record: logging.LogRecord, error: BaseException | None) -> str:
    """Exceptions among the arguments are described, not quoted."""
    arguments = record.args
    if isinstance(arguments, tuple):
        arguments = tuple(_described(one) if isinstance(one, BaseException) else one for one in arguments)
    elif arguments and error:  # Celery has turned it into text already
        arguments = {**arguments, "exc": _described(error)}
    message = str(record.msg) % arguments if arguments else str(record.msg)
    return message.strip().partition("\n")[0] if error else message.strip()  # below that, asyncio quotes the exception


def _described(error: BaseException) -> str:
    error = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper adds the statement
    name = type(error).__name__
    if isinstance(error, OSError) or type(error) in _TELLING or name in _TELLING_NAMES:
        return f"{name}: " + str(error).partition("\n")[0]
    return name


def _traceback(error: BaseException, seen: frozenset[int] = frozenset()) -> Iterator[str]:
    earlier = [
        error.__cause__ or error.__context__,
        *(error.exceptions if isinstance(error, BaseExceptionGroup) else ()),
    ]
    for cause in earlier:
        if cause and id(cause) not in seen:
            yield from _traceback(cause, seen | {id(error), id(cause)})
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield _described(error) + "\n"


def _masked(text: str) -> str:
    return _SECRET.sub(r"\1***", text)
