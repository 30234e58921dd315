"""Task runners, which start the tests of any language."""

from regreen.ecosystems.runner import Wrapper

_TASK = r"(?:test|check)[\w-]*"

WRAPPERS = (Wrapper("make", "g?make", _TASK), Wrapper("just", "just", _TASK))
