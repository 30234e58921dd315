"""Git's formats for names and patches, and which names belong in a tree."""

import base64
import os
import re
import string
import zlib
from collections.abc import Callable, Iterable, Sequence

from regreen.errors import InputError

_BYTES_PER_LINE = 52
_LENGTH_MARKS = string.ascii_uppercase + string.ascii_lowercase


def split_names(output: bytes) -> list[str]:
    """The fields of git's `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join_names(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def without_caches(untracked: Sequence[str], marked_by: Iterable[str]) -> list[str]:
    """Less environments and caches, and less nested repositories, which git lists as `name/`."""
    endings = tuple(f"/{name}" for name in marked_by)
    marks = (path for path in untracked if path.endswith(endings))
    caches = tuple(path[: path.rindex("/") + 1] for path in marks)
    return [path for path in untracked if not (path.endswith("/") or path.startswith(caches))]


def check_path(path: str) -> None:
    # macOS and Windows take several spellings for `.git`.
    plain = re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", path).lower()
    forbidden = r"\.{0,2}|(\.git|git~1)[. ]*([:\\].*)?"
    if "\0" in path or any(re.fullmatch(forbidden, part) for part in plain.split("/")):
        raise InputError(f"{path!r} is not a path in the repository: give one from its root")


def as_text(patch: bytes, read_blob: Callable[[str], bytes]) -> str:
    """A full-index patch that survives JSON: a file that is not UTF-8 takes git's binary form."""
    sections = []
    for section in re.split(rb"(?m)^(?=diff --git )", patch):
        try:
            sections.append(section.decode())
        except UnicodeDecodeError:
            header = section[: section.index(b"\n--- ") + 1].decode()
            blob = re.findall(r"(?m)^index \w+\.\.(\w+)", header)[0]
            sections.append(header + _literal(read_blob(blob) if blob.strip("0") else b""))
    return "".join(sections)


def _literal(content: bytes) -> str:
    packed = zlib.compress(content)
    chunks = (packed[at : at + _BYTES_PER_LINE] for at in range(0, len(packed), _BYTES_PER_LINE))
    rows = (_LENGTH_MARKS[len(c) - 1] + base64.b85encode(c, pad=True).decode() for c in chunks)
    return "\n".join(["GIT binary patch", f"literal {len(content)}", *rows, "", ""])
