"""The list of a version's files with their checksums, and whether its folder still matches that."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson

NAME = "inventory.json"  # beside the model's folder, which is exported as it is

Checksum = Callable[[Path], str]

_FILES_BEFORE_CHECKSUMS = (
    "rankwell.json", "config.json", "tokenizer_config.json", "model.safetensors.index.json",
    "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors",
)  # fmt: skip


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identity(status: os.stat_result) -> tuple[int, ...]:
    """The same for the hard links of one file, until it changes."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def write(folder: Path, job_id: int) -> None:
    model = folder / "model"
    sums = {path.relative_to(model).as_posix(): sha256(path) for path in sorted(model.rglob("*")) if path.is_file()}
    (folder / NAME).write_bytes(orjson.dumps({"job": job_id, "sha256": sums}, option=orjson.OPT_INDENT_2))


def faults(folder: Path, job_id: int, checksum: Checksum) -> Iterator[str]:
    """What is wrong with the files of a version that has not been pruned."""
    model = folder / "model"
    if not model.is_dir():
        yield "its folder is missing"
    elif not (folder / NAME).exists():
        yield from _faults_of_shape(model)
    else:
        try:
            listed = orjson.loads((folder / NAME).read_bytes())
            made_by, sums = listed["job"], {model / name: listed["sha256"][name] for name in listed["sha256"]}
        except (ValueError, LookupError, TypeError):
            yield f"{NAME} is damaged"
            return
        if made_by != job_id:
            yield "its folder holds the model of another run"
        for path in sums:
            yield from _fault(path, lambda path: checksum(path) == sums[path])


def _faults_of_shape(model: Path) -> Iterator[str]:
    """Releases before 0.3 kept no checksums."""
    for name in _FILES_BEFORE_CHECKSUMS:
        yield from _fault(model / name, _is_json if name.endswith(".json") else _is_whole_shard)


def _fault(path: Path, is_sound: Callable[[Path], bool]) -> Iterator[str]:
    try:
        if not is_sound(path):
            yield f"{path.name} is damaged"
    except FileNotFoundError:
        yield f"{path.name} is missing"
    except OSError as error:
        yield f"{path.name} cannot be read ({error.strerror})"
    except (ValueError, LookupError, TypeError):
        yield f"{path.name} is damaged"


def _is_json(path: Path) -> bool:
    return isinstance(orjson.loads(path.read_bytes()), dict)


def _is_whole_shard(path: Path) -> bool:
    """A safetensors file is its header's length in 8 bytes, that header in JSON, and the data that it describes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = orjson.loads(file.read(length) if length < size else b"")
    ends: list[int] = [tensor["data_offsets"][1] for name, tensor in header.items() if name != "__metadata__"]
    return size == 8 + length + max(ends)
