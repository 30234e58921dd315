"""What the JVM's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    tasks=r"mvnw?|gradlew?|sbt|ant",
    install=r"mvnw?(?: -\S+)* dependency:(?:go-offline|resolve)",
    build=r"javac|kotlinc",
    lint=r"checkstyle|spotless|spotlesscheck|ktlint|detekt",
    test=r"mvnw?(?: \S+)*? (?:package|install)",
)
