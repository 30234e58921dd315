"""Finding test reports among a run's artifacts, which are untrusted data."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

MAX_ARTIFACT_BYTES = 32 * 1024**2  # both as sent and unpacked
_MAX_ARTIFACTS = 2
_REPORT = re.compile("junit|test|surefire|report|result", re.IGNORECASE)


def artifacts_of(job: str, other_jobs: Sequence[str], artifacts: Sequence[str]) -> list[str]:
    """GitHub does not say which job left an artifact, so the words of their names must."""

    def likeness(job_name: str, artifact: str) -> int:
        return len(_words(job_name) & _words(artifact))

    def is_ours(artifact: str) -> bool:
        return all(likeness(job, artifact) >= likeness(other, artifact) for other in other_jobs)

    ours = [name for name in artifacts if _REPORT.search(name) and is_ours(name)]
    return sorted(ours, key=lambda name: -likeness(job, name))[:_MAX_ARTIFACTS]


def xml_files(artifact: Path) -> Iterator[bytes]:
    """Read in memory, so that no name in the archive ever becomes a path."""
    if not zipfile.is_zipfile(artifact):
        yield artifact.read_bytes()
        return
    room = MAX_ARTIFACT_BYTES
    try:
        with zipfile.ZipFile(artifact) as archive:
            for member in archive.infolist():
                # zipfile unpacks the other methods without a bound.
                is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                if is_usual and member.filename.endswith(".xml") and member.file_size <= room:
                    room -= member.file_size
                    with archive.open(member) as file:
                        yield file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError, ValueError):
        return  # damaged or encrypted: the log remains


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|[0-9]+(?:\.[0-9]+)*", name.lower()))
