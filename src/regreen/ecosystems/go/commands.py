"""What Go's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    launcher=r"go tool|go run(?= \S+@)",
    install=r"go (?:install|get|mod download)",
    build=r"go (?:build|generate)",
    lint=r"go (?:vet|fmt|mod verify)|gofmt|gofumpt|goimports|golangci-lint|staticcheck|revive",
    test=r"gotestsum",
    deploy=r"goreleaser",
    plain=r"go (?:env|version|list)",
)
