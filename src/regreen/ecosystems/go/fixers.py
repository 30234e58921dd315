"""Go's formatters, and go.sum."""

from regreen.ecosystems.fixer import Fixer, Lock

FIXERS = (
    Fixer("goimports", "-w", r"\.go", options="-local", lists="-l"),
    Fixer("gofumpt", "-w", r"\.go", flags="-extra", lists="-l"),
    Fixer(
        "gofmt", "-w", r"\.go", says=r"\(gofmt\)|(?m:^diff \S+\.go\.orig )", flags="-s", lists="-l"
    ),
)

LOCKS = (Lock(r"missing go\.sum entry|updates to go\.mod needed", "go mod tidy", "go.mod"),)
