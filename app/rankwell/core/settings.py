"""Where a deployment keeps its data and how it trains and generates, read from the environment."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import platformdirs

from rankwell.core.errors import UserError

# A driver would take a part of such a password for the host or the port, and quote it in its error.
_BROKEN_PASSWORD = re.compile(r"postgresql[^:]*://[^:/]*:[^@]*@[^/?]*@|rediss?://[^@]*[/?#].*@")


@dataclass(frozen=True)
class Settings:
    #: RANKWELL_HOME (the user's data folder, such as `~/.local/share/rankwell`): Where Rankwell keeps its files.
    home: Path
    #: RANKWELL_DATABASE_URL (`rankwell.db` in that folder): Or `postgresql://user:password@host/database`. In a
    #: password, write `@ / ? #` as `%40 %2F %3F %23`.
    database_url: str
    #: RANKWELL_BROKER_URL (`broker.db` in that folder): Or `redis://host:6379/0`.
    broker_url: str
    #: RANKWELL_LAUNCHER (none): The command that starts the trainer in place of Python, for several GPUs.
    launcher: str = ""
    #: RANKWELL_ENDPOINTS (`endpoints.toml` in that folder): The file of servers that generate, and of their keys.
    endpoints: Path | None = None
    #: RANKWELL_LOG_FORMAT (`text` on a terminal, otherwise `json`): How the log is written.
    log_format: str = ""
    #: RANKWELL_LOG_LEVEL (`info`): Or `warning`, or `debug`, which adds a line for every request.
    log_level: str = "info"

    @classmethod
    def embedded(cls, home: Path) -> "Settings":
        folder = f"sqlite:///{quote(str(home))}"
        return cls(home, f"{folder}/rankwell.db", f"sqla+{folder}/broker.db")

    @classmethod
    def from_environment(cls) -> "Settings":
        home = Path(os.environ.get("RANKWELL_HOME") or platformdirs.user_data_dir("rankwell", appauthor=False))
        default = cls.embedded(home.expanduser().resolve())
        return cls(
            default.home,
            _url("RANKWELL_DATABASE_URL") or default.database_url,
            _url("RANKWELL_BROKER_URL") or default.broker_url,
            os.environ.get("RANKWELL_LAUNCHER", ""),
            Path(endpoints).expanduser().resolve() if (endpoints := os.environ.get("RANKWELL_ENDPOINTS")) else None,
            _choice("RANKWELL_LOG_FORMAT", "json", "text"),
            _choice("RANKWELL_LOG_LEVEL", "warning", "info", "debug") or cls.log_level,
        )


def bundled(name: str) -> Path:
    """A data folder: inside the package in a wheel, at the root of the checkout in an editable install."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name


def _url(variable: str) -> str:
    if _BROKEN_PASSWORD.match(url := os.environ.get(variable, "")):
        raise UserError("In the password of %(name)s, write @ / ? # as %%40 %%2F %%3F %%23.", name=variable)
    return url


def _choice(variable: str, *choices: str) -> str:
    if (chosen := os.environ.get(variable, "").lower()) not in ("", *choices):
        raise UserError(
            "%(name)s must be one of %(choices)s, or be left unset.", name=variable, choices=", ".join(choices)
        )
    return chosen
