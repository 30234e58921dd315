"""ExUnit, known by name."""

from regreen.ecosystems.runner import Runner

RUNNERS = (Runner("exunit", "mix", "test"),)
