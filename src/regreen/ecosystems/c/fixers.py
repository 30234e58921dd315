"""clang-format."""

from regreen.ecosystems.fixer import Fixer

FIXERS = (
    Fixer(
        "clang-format",
        "-i",
        r"\.([ch](pp|xx|h)?|cc|cuh?|mm?|proto|java)",
        says=r"-Wclang-format-violations",
        options=r"--?(style|fallback-style)",
    ),
)
