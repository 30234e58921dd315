"""What Rust's commands are for."""

from regreen.ecosystems.commands import Commands

_CARGO = r"cargo(?: \+\S+)?"

COMMANDS = Commands(
    install=rf"{_CARGO} (?:fetch|install|binstall)|rustup(?! run)",
    build=rf"{_CARGO} (?:build|doc)",
    lint=rf"{_CARGO} (?:fmt|clippy|check)|rustfmt|clippy",
    deploy=r"cargo (?:\S+ ){0,3}?publish",
)
