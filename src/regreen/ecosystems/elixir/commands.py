"""What Elixir's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    install=r"mix (?:deps\.get|local\.\w+)",
    lint=r"mix (?:credo|dialyzer)",
    deploy=r"mix hex\.publish",
)
