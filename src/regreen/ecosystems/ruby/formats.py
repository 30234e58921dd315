"""RSpec and Minitest."""

from regreen.ecosystems.format import Format, Output

FORMATS = (
    Format(
        "rspec",
        "test",
        (") ",),
        r" +\d+\) (?P<test>.+)\n +(?:Failure/Error:|Got \d+ failures)",
        message=r"Failure/Error: ?(?:\n +)?(?P<message>.+)",
    ),
    Format(
        "minitest",
        "test",
        ("Failure:", "Error:"),
        r"(?: +\d+\) )?(?:Failure|Error):\n(?P<test>\S.*?#.+?)"
        r"(?: \[(?P<file>.+):(?P<line>\d+)\])?:$",
        extent="paragraph",
    ),
)

OUTPUT = Output(
    markers=("Failure/Error",),
    totals=r"\d+ (?:examples?|runs), ",
    suffixes=r"rb",
    foreign=r"/gems/",
    statement=r"\s*Failure/Error: ",
    messages={"dependency": r"Could not find gem"},
    commands={"dependency": r"\bbundle install"},
)
