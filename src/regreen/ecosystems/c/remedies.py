"""Names that gcc and clang cannot find."""

from regreen.ecosystems.remedy import Remedies

_NAME = r"['\u2018](\w+)['\u2019]"

REMEDIES = Remedies(
    unknown=rf"{_NAME} (?:undeclared|was not declared)"
    rf"|(?:undeclared (?:identifier|function)|no member named|declaration of function) {_NAME}",
    suggested=rf"did you mean {_NAME}\?",
)
