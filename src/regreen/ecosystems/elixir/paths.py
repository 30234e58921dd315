"""The files of an Elixir project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    tests=r"[._-]((unit)?test|spec)\.exs$",
)
