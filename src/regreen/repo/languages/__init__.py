"""The languages that the index understands. Other files are searched as text."""

from regreen.repo.languages.base import Language
from regreen.repo.languages.c import CPP, C
from regreen.repo.languages.classes import CSHARP, JAVA, KOTLIN, PHP
from regreen.repo.languages.go import GO
from regreen.repo.languages.javascript import JAVASCRIPT, TYPESCRIPT
from regreen.repo.languages.python import PYTHON
from regreen.repo.languages.ruby import RUBY
from regreen.repo.languages.rust import RUST

LANGUAGES = (PYTHON, JAVASCRIPT, TYPESCRIPT, GO, RUST, JAVA, KOTLIN, C, CPP, CSHARP, RUBY, PHP)

_BY_EXTENSION = {ending: language for language in LANGUAGES for ending in language.grammars}


def extension(path: str) -> str:
    return path[path.rfind(".") :]


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension(path))
