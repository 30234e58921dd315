"""What Ruby's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    launcher=r"bundle exec",
    interpreter=r"ruby",
    tasks=r"rake|rails",
    install=r"bundle(?: install|$)|gem (?:install|update)",
    build=r"gem build",
    lint=r"rubocop|standardrb|brakeman",
    test=r"rake$",
    deploy=r"gem push",
    plain=r"bundle config",
)
