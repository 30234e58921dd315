"""The files of a C or C++ project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".c": "c"}
    | dict.fromkeys((".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"), "cpp"),
    tests=r"((^|/)test_[^/]*|[._-](unit)?test|_spec)\.(c|cc|cpp)$",
    dependency_lists=r"(^|/)(conanfile\.(txt|py)|vcpkg\.json)$",
    tool_settings=r"(^|/)\.clang-(format|tidy)$",
    generated=r"\.pb\.(cc|h)$",
)
