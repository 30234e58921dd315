"""The files of a Ruby project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".rb": "ruby", ".rake": "ruby"},
    tests=r"""((^|/)(test_[^/]*|specs?/.*)|[._-]((unit)?test|spec))\.rb$
        | (^|/)(spec/(fixtures|support|cassettes)|features/(step_definitions|support))/""",
    packages=r"(^|/)(Gemfile|gems\.rb|[^/]+\.gemspec)$",
    dependency_lists=r"(^|/)(Appraisals|[^/]+\.gemfile)$",
    locks=r"(^|/)gems\.locked$",
    scripts=r"(^|/)Rakefile$",
    tool_settings=r"(^|/)\.(rspec|simplecov|(rubocop|standard)(_todo)?\.ya?ml)$",
    generated=r"_pb\.rb$",
    migrations=r"(^|/)schema\.rb$",
)
