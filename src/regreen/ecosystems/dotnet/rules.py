"""How a green run is faked in .NET."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    waits=r"\b(Thread\.Sleep|Task\.Delay)\(",
    top_types=r"\b(dynamic|object)\b",
    suppressions=r"\#(pragma\ warning|nullable)\ disable.* | \[SuppressMessage\(.*",
    imports=r"(?m:^)using\ [\w.\ =]*+;",
)
