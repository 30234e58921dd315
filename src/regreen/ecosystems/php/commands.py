"""What PHP's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    install=r"composer (?:install|update|require)",
    lint=r"phpstan|psalm|phpcs|php-cs-fixer",
    test=r"pest",
)
