"""Actions and images that set up Go, or run its linters."""

from regreen.ecosystems.actions import Action, Image, VersionFile, setup

ACTIONS = (
    setup("actions/setup-go", "go"),
    Action(
        "golangci/golangci-lint-action",
        {"golangci-lint": "${{ inputs.version }}"},
        run=(("inputs.install-only != 'true'", "golangci-lint run ${{ inputs.args }}"),),
    ),
    Action(
        "dominikh/staticcheck-action",
        run=(
            "go install honnef.co/go/tools/cmd/staticcheck@${{ inputs.version || 'latest' }}",
            "staticcheck ./...",
        ),
    ),
)
VERSION_FILES = (
    VersionFile("go", "go.mod", r"^go +(\S+)"),
    VersionFile("go", "go.work", r"^go +(\S+)"),
)
IMAGES = (Image("go", r"golang(?::(\d[\d.]*)|:|$)"),)
