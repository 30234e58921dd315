"""Task runners, which start the tests of any language."""

from regreen.ecosystems.runner import Wrapper

_RECIPE = r"(?m)^{}:.*((?:\n[\t ].*)*)"

WRAPPERS = (
    Wrapper("make", "g?make", r"(?:test|check)[\w-]*", ("Makefile",), _RECIPE),
    Wrapper("just", "just", r"(?:test|check)[\w-]*", ("justfile",), _RECIPE),
)
