"""From a model's name to its files on this machine and a revision that identifies them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)

from rankwell_worker.reward.cache import digest, hash_file, remember
from rankwell_worker.reward.events import Events, RunError

WEIGHT_FILES = ["model*.safetensors"]
VOCABULARY_FILES = ["tokenizer.json", "vocab.*", "*.model"]
MODEL_FILES = [
    *WEIGHT_FILES,
    *VOCABULARY_FILES,
    "config.json",
    "model.safetensors.index.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "chat_template.jinja",
]


@dataclass(frozen=True)
class Pretrained:
    name: str
    folder: Path
    revision: str


def find_pretrained(name: str, cache: Path, events: Events) -> Pretrained:
    """Take `name` as a local folder if there is one, and otherwise as a model on the hub."""
    local = Path(name).expanduser()
    is_local = local.is_dir()
    folder = local if is_local else _fetch(name, events)
    if not _files(folder, WEIGHT_FILES):
        raise RunError(
            "%(model)s has no safetensors weights, and other formats can run code when they are loaded. "
            "Convert it with save_pretrained, or choose another model.",
            model=name,
        )
    if not _is_complete(folder):
        raise RunError(
            "%(model)s lacks config.json or a tokenizer. Save both the model and its tokenizer with save_pretrained, "
            "or choose another model.",
            model=name,
        )
    return Pretrained(name, folder, _content_revision(folder, cache) if is_local else folder.name)


def _fetch(name: str, events: Events) -> Path:
    try:
        with suppress(LocalEntryNotFoundError):
            if _is_complete(folder := _snapshot(name, offline=True)):
                return folder
        events.log(f"Downloading {name}. Later runs use the copy on this machine.")
        return _snapshot(name, offline=False)
    except GatedRepoError as error:
        raise RunError(
            "%(model)s is gated. Accept its terms on the Hugging Face Hub, and set HF_TOKEN where the worker runs.",
            model=name,
        ) from error
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise RunError(
            "%(model)s is neither a folder on the worker's machine nor a model on the Hugging Face Hub. "
            "Check the spelling; for a private model, set HF_TOKEN where the worker runs.",
            model=name,
        ) from error
    except Exception as error:
        # The hub's client lets the errors of its HTTP library through, and that library varies with its version.
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
            raise  # the disk's fault, not the network's
        refusal = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(refusal, HfHubHTTPError):
            raise RunError(
                "The Hugging Face Hub answered %(status)s when asked for %(model)s. "
                "Check the name and HF_TOKEN, or try again later.",
                model=name,
                status=refusal.response.status_code,
            ) from error
        raise RunError(
            "%(model)s is not on this machine, and could not be downloaded from the Hugging Face Hub. "
            "Check the worker's network, or copy the model to a folder and give its path.",
            model=name,
        ) from error


def _snapshot(name: str, *, offline: bool) -> Path:
    return Path(snapshot_download(name, allow_patterns=MODEL_FILES, ignore_patterns="*/*", local_files_only=offline))


def _files(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern)})


def _is_complete(folder: Path) -> bool:
    return all(_files(folder, patterns) for patterns in (WEIGHT_FILES, VOCABULARY_FILES, ["config.json"]))


def _content_revision(folder: Path, cache: Path) -> str:
    """A hash of the files, which are read again only when one of them has been touched."""
    files = _files(folder, [*MODEL_FILES, "*.safetensors"])
    stamps = [
        (str(path.resolve()), (stat := path.stat()).st_size, stat.st_ctime_ns, stat.st_mtime_ns) for path in files
    ]
    return remember(cache, digest("revision", stamps), lambda: digest([(path.name, hash_file(path)) for path in files]))
