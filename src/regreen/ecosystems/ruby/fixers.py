"""RuboCop, and Gemfile.lock."""

from regreen.ecosystems.fixer import Fixer, Lock

_RUBY = r"\.(rb|rake|gemspec|ru)|Gemfile|Rakefile"

FIXERS = (
    Fixer(
        "rubocop",
        "-a --force-exclusion --cache false",
        _RUBY,
        says=r"\d+ offenses? (auto-?)?correctable",
        unsafe="-A --force-exclusion --cache false",
        options=r"-[cr]|--(config|require|plugin|only|except)",
        flags=r"-[lx]|--(lint|safe|force-default-config)",
        home="Gemfile",
    ),
)

LOCKS = (
    Lock(r"You have (added to|deleted from|changed in) the Gemfile", "bundle lock", "Gemfile.lock"),
)
