"""RuboCop."""

from regreen.ecosystems.fixer import Fixer

_RUBY = r"\.(rb|rake|gemspec|ru)|Gemfile|Rakefile"

FIXERS = (
    Fixer(
        "rubocop",
        "-a --force-exclusion --cache false",  # safe corrections only; -A would add the others
        _RUBY,
        says=r"\d+ offenses? (auto-?)?correctable",
        options=r"-[cr]|--(config|require|plugin|only|except)",
        flags=r"-[lx]|--(lint|safe|force-default-config)",
        home="Gemfile",
    ),
)
