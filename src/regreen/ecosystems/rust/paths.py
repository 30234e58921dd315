"""The files of a Rust crate."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".rs": "rust"},
    tests=r"(^|/)(test_[^/]*|tests?)\.rs$ | ([._-](unit)?test|_tests)\.rs$",
    packages=r"(^|/)Cargo\.toml$",
    tool_settings=r"""(^|/)(Cargo\.toml|\.?(clippy|rustfmt|deny|nextest)\.toml
        |\.cargo/config(\.toml)?)$""",
)
