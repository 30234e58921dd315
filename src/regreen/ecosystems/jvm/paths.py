"""The files of a project on the JVM."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".java": "java", ".kt": "kotlin", ".kts": "kotlin"},
    tests=r"""(^|/)(androidTest|testFixtures|src/\w+Test)/
        | [a-z0-9](Tests?|IT|TestCase)\.(java|kt|scala|groovy)$""",
    packages=r"(^|/)(pom\.xml|build\.gradle(\.kts)?)$",
    dependency_lists=r"(^|/)libs\.versions\.toml$",
    locks=r"\.lockfile$",
    scripts=r"(^|/)((build|settings)\.gradle(\.kts)?|(maven|jvm)\.config)$",
    tool_settings=r"""(^|/)(pom\.xml|(gradle|junit-platform)\.properties
        |(testng|checkstyle|spotbugs|pmd)[\w-]*\.xml
        |(checkstyle|detekt)\.(xml|yml)[\w.]*)$""",
    build_output=r"(^|/)target/classes/",
    migrations=r"(^|/)(flyway|liquibase)/",
    build_code=r"\.gradle$",
    caches=".gradle/",
    no_reports="classes",
)
