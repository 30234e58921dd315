"""Task runners, which start the tests of any language."""

from regreen.ecosystems.runner import Wrapper

WRAPPERS = (
    Wrapper("make", "g?make", r"(?:test|check)[\w-]*"),
    Wrapper("just", "just", r"(?:test|check)[\w-]*"),
)
