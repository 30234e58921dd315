"""ExUnit."""

from regreen.ecosystems.format import Format, Output

FORMATS = (
    Format(
        "exunit",
        "test",
        (") test ", ") doctest "),
        r" +\d+\) (?P<test>(?:doc)?test .+ \(.+\))\n +\S+\.exs:\d+$",
    ),
)

OUTPUT = Output(totals=r"\d+ tests?, ", suffixes=r"exs?|erl")
