"""The files of a project on the JVM or .NET, or in PHP."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".java": "java", ".kt": "kotlin", ".kts": "kotlin", ".cs": "csharp", ".php": "php"},
    tests=r"""(^|/)(androidTest|testFixtures|src/\w+Test|[\w.]+\.\w*Tests?)/ | (^|/)specs?/.*\.php$
        | [a-z0-9](Tests?|IT|TestCase)\.(java|kt|scala|groovy|cs|php)$""",
    packages=r"(^|/)(pom\.xml|build\.gradle(\.kts)?|composer\.json|[^/]+\.csproj)$",
    dependency_lists=r"(^|/)(libs\.versions\.toml|Directory\.Packages\.props)$",
    locks=r"\.lockfile$",
    scripts=r"(^|/)((build|settings)\.gradle(\.kts)?|(maven|jvm)\.config)$",
    tool_settings=r"""(^|/)(pom\.xml|(gradle|junit-platform)\.properties
        |(testng|checkstyle|spotbugs|pmd)[\w-]*\.xml
        |(phpunit|phpstan|phpcs|checkstyle|detekt)\.(xml|neon|yml)[\w.]*)$""",
    generated=r"\.(g|Designer)\.cs$",
    build_output=r"(^|/)target/classes/",
)
