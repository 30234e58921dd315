"""Actions and images that set up Java."""

from regreen.ecosystems.actions import Action, Image, setup

ACTIONS = (
    setup("actions/setup-java", "java"),
    Action("gradle/(?:actions/(?:setup-gradle|wrapper-validation)|wrapper-validation-action)"),
)
IMAGES = (
    Image("java", r"(?:openjdk:|eclipse-temurin:|(?:maven|gradle):.*(?:jdk|temurin)-?)(\d+)"),
)
