"""Files that any project may have, and the tests of languages with no folder of their own."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    # `testing` is left out: libraries ship modules of that name.
    tests=r"""(^|/)(tests?|e2e|test[-_]?data|(unit|integration|functional)[-_]?[tT]ests?)/
        | (^|/)test_[^/]*\.sh$ | [._-](unit)?test\.(dart|sh)$ | _spec\.dart$
        | [a-z0-9](Tests?|TestCase)\.swift$ | \.(snap|golden|feature|bats)$""",
    documents=r"""\.(md|mdx|markdown|rst|adoc|asciidoc)$ | (^|/)(docs?|specs?)/.*\.txt$
        | (^|/)(README|CHANGELOG|CHANGES|HISTORY|NEWS|LICENSE(-\w+)?|AUTHORS|NOTICE|CONTRIBUTING)
            (\.txt)?$""",
    dependency_lists=r"(^|/)\.gitmodules$",
    locks=r"(\.lock|[-.]lock\.(json|yaml))$",
    workflows=r"""^\.((github|gitea|forgejo)/(workflows|actions)|circleci|buildkite|ci|gitlab/ci)/
        | ^\.(gitlab|woodpecker)/.*\.ya?ml$ | (^|/)(action|[^/]*gitlab-ci)\.ya?ml$
        | ^\.?(travis|drone|cirrus|appveyor|woodpecker|(azure|bitbucket)-pipelines)\.ya?ml$
        | (^|/)Jenkinsfile$""",
    scripts=r"""(^|/)((GNU)?[mM]akefile|\.?[jJ]ustfile|Taskfile\.ya?ml)$ | \.mk$ | ^\.ci/
        | (^|/)(ci/[^/]*|[^/]*(test|check|lint|verify|coverage)[^/]*|ci)\.(sh|bash|ps1|bat|cmd)$
        | ^(scripts?|bin)/(ci|cibuild|tests?|check|lint|verify|coverage)$""",
    tool_settings=r"""(^|/)(\.?regreen\.toml|\.pre-commit-config\.ya?ml|\.?codecov\.ya?ml
        |\.codespell(rc|ignore)|\.yamllint[\w.]*|\.editorconfig|\.(git)?ignore
        |[\w.-]*(suppressions|baseline)\.(xml|json|txt|neon))$""",
    vendored=r"(^|/)(_?vendor|_?vendored|third[-_]?party|Pods)/",
    generated=r"(^|/)(__generated__|_?generated)/ | [._]generated\.\w+$",
    archived=r"""(^|/)[_.]?(archived?|attic|retired|deprecated|legacy|obsolete|old|graveyard
            |backups?)([-_][^/]*)?/
        | [-_.](old|legacy|deprecated|retired|backup|bak|orig)(\.\w+)?(/|$)
        | (^|/)(old|legacy|deprecated|retired)_[^/]*$""",
    build_output=r"(^|/)dist/",
    migrations=r"(^|/)(migrations?|migrate)/ | (^|/)schema\.sql$",
    build_code="file$",
    caches=".env*",
    cache_marks="CACHEDIR.TAG",
    no_reports=".git",
)
