"""PHPUnit, known by name."""

from regreen.ecosystems.runner import Runner

RUNNERS = (Runner("phpunit", "phpunit"),)
