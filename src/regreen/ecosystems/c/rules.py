"""How a green run is faked in C and C++."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    waits=r"\b(u|nano)?sleep(_for)?\(",
    suppressions=r"(//|/\*)\ {0,3}NOLINT.* | \#pragma\ \w{3,5}\ diagnostic\ ignored.*",
)
