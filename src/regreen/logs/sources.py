"""Turn what a user hands over (a file, gzip, a run's zip, a pipe) into one plain log file."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, BinaryIO

from regreen.errors import InputError
from regreen.logs.dialects import NEXT_JOB
from regreen.logs.outline import RED, blame, outline
from regreen.logs.raw import check_size, open_raw
from regreen.scratch import scratch_dir

_CHUNK = 1 << 20
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # what `>` writes in Windows PowerShell
_HTML = re.compile(rb"\s*(?:<!--.*?-->\s*)?<(?:!doctype html|html)[\s>]", re.I | re.S)
_CONTROL = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_MEDIA = (b"%PDF-", b"\x89PNG", b"\x7fELF", b"\xff\xd8\xff", b"GIF8", b"SQLite format 3\0")


@contextmanager
def unpacked(source: Path | BinaryIO) -> Iterator[Path]:
    """The log as a plain file: `source` itself if it is one, else a temporary copy."""
    name = str(source) if isinstance(source, Path) else "the input"
    with scratch_dir() as folder:
        try:
            path = _unpack(_as_file(source, folder / "input"), folder, name)
            _refuse_other_content(path, name)
        except (OSError, EOFError, zlib.error) as error:
            why = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {name} ({why}): give a complete log file") from error
        yield path


def _as_file(source: Path | BinaryIO, copy: Path) -> Path:
    if not isinstance(source, Path):
        return _save(_chunks(source), copy)
    if source.is_file():
        check_size(source.stat().st_size)
        return source
    with source.open("rb") as pipe:
        return _save(_chunks(pipe), copy)


def _unpack(path: Path, folder: Path, name: str) -> Path:
    if _head(path).startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed:
            path = _save(_chunks(packed), folder / "gunzipped")
    if _head(path).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        path = _red_jobs(path, folder / "unzipped", name)
    if _head(path).startswith(_UTF16):
        with path.open("rb") as wide:
            text = codecs.iterdecode(_chunks(wide), "utf-16", "replace")
            path = _save((part.encode() for part in text), folder / "utf-8")
    if _ends_lines_with_cr(path):
        with path.open("rb") as file:
            path = _save((part.replace(b"\r", b"\n") for part in _chunks(file)), folder / "lf")
    return path


def _ends_lines_with_cr(path: Path) -> bool:
    """Beside any LF but a closing one, a CR only redraws a line."""
    with path.open("rb") as file:
        return b"\r" in _head(path).rstrip() and not any(
            b"\n" in part.rstrip() for part in _chunks(file)
        )


def _red_jobs(archive: Path, target: Path, name: str) -> Path:
    """A run's zip has a file for each job at its top, and may repeat them by step in folders."""
    import zipfile

    try:
        with zipfile.ZipFile(archive) as run:
            files = sorted(
                (f for f in run.infolist() if _is_log(f.filename)),
                key=lambda f: _in_order(f.filename),
            )
            if not files:
                raise InputError(f"{name} holds no .txt or .log file: give a run's log archive")
            if {file.compress_type for file in files} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise zipfile.BadZipFile("an unusual compression method")  # read without a bound
            check_size(sum(file.file_size for file in files))
            jobs: dict[str, list[zipfile.ZipInfo]] = {}
            for file in files:
                jobs.setdefault(file.filename.split("/")[0], []).append(file)
            whole = {_job_name(key) for key, job in jobs.items() if job[0].filename == key}
            jobs = {
                key: job for key, job in jobs.items() if job[0].filename == key or key not in whole
            }

            def content(key: str) -> Iterator[bytes]:
                return (part for file in jobs[key] for part in _chunks(run.open(file)))

            def rank(key: str) -> int:
                with open_raw(_save(content(key), target)) as raw:
                    return blame(outline(raw))

            ranks = {key: rank(key) for key in jobs}
            first, *others = sorted(jobs, key=ranks.__getitem__, reverse=True)
            further = (
                chain([f"\n{NEXT_JOB}{_job_name(key)}\n".encode()], content(key))
                for key in others
                if ranks[key] >= RED
            )
            return _save(chain(content(first), chain.from_iterable(further)), target)
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:  # damaged or encrypted
        raise InputError(f"cannot unpack {name} ({error}): download it again") from error


def _job_name(member: str) -> str:
    return " ".join(re.sub(r"^\d+_|\.(?:txt|log)$", "", member).split())


def _is_log(member: str) -> bool:
    return member.endswith((".txt", ".log")) and not member.startswith("__MACOSX/")


def _in_order(member: str) -> tuple[bool, str]:
    return "/" in member, re.sub(r"\d+", lambda number: number[0].zfill(9), member)


def _refuse_other_content(path: Path, name: str) -> None:
    head = _head(path).removeprefix(codecs.BOM_UTF8)
    if not head.strip() and path.stat().st_size <= 8192:
        raise InputError(f"{name} is empty: give the log of the failing job")
    if _HTML.match(head):
        raise InputError(f"{name} is an HTML page, not a log: download the job's raw log")
    control = len(head) - len(head.translate(None, _CONTROL))
    if head.startswith(_MEDIA) or control > len(head) / 20 or not head.strip(b"\0"):
        raise InputError(f"{name} is binary, not a log: give a text file, a .gz or a run's .zip")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8192)


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def _save(chunks: Iterable[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        for chunk in chunks:
            check_size(file.tell() + len(chunk))
            file.write(chunk)
    return target
