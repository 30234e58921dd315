"""The files of a Go module."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".go": "go"},
    tests=r"[._-](unit)?test\.go$",
    packages=r"(^|/)go\.mod$",
    locks=r"(^|/)go\.sum$",
    tool_settings=r"(^|/)(\.golangci\.\w+|staticcheck\.conf)$",
    generated=r"\.pb\.go$",
)
