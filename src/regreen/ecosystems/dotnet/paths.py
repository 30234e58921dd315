"""The files of a .NET project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".cs": "csharp"},
    tests=r"(^|/)[\w.]+\.\w*Tests?/ | [a-z0-9](Tests?|IT|TestCase)\.cs$",
    packages=r"\.csproj$",
    dependency_lists=r"(^|/)Directory\.Packages\.props$",
    generated=r"\.(g|Designer)\.cs$",
)
