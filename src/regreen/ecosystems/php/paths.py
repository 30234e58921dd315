"""The files of a PHP project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".php": "php"},
    tests=r"((^|/)specs?/.*|[a-z0-9](Tests?|IT|TestCase))\.php$",
    packages=r"(^|/)composer\.json$",
    tool_settings=r"(^|/)(composer\.json|(phpunit|phpstan|phpcs)\.(xml|neon|yml)[\w.]*)$",
)
