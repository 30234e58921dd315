"""The languages that the index understands. Other files are searched as text."""

from regreen.ecosystems.c.language import CPP, C
from regreen.ecosystems.go.language import GO
from regreen.ecosystems.javascript.language import JAVASCRIPT, TYPESCRIPT
from regreen.ecosystems.jvm.language import CSHARP, JAVA, KOTLIN, PHP
from regreen.ecosystems.language import Language
from regreen.ecosystems.python.language import PYTHON
from regreen.ecosystems.ruby.language import RUBY
from regreen.ecosystems.rust.language import RUST

LANGUAGES = (PYTHON, JAVASCRIPT, TYPESCRIPT, GO, RUST, JAVA, KOTLIN, C, CPP, CSHARP, RUBY, PHP)

_BY_EXTENSION = {ending: language for language in LANGUAGES for ending in language.grammars}


def extension(path: str) -> str:
    return path[path.rfind(".") :]


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension(path))
