"""RSpec and Minitest."""

from regreen.ecosystems.format import Format, Output

# An exception's class if there is one, else the line that failed.
_REASON = (
    r"Failure/Error:(?:.*\n(?:.*\n){0,9}? *(?=(?!Diff)[A-Z][\w:]+:\n)| ?(?:\n +)?)(?P<message>.+)"
)

FORMATS = (
    Format(
        "rspec",
        "test",
        (") ",),
        r" +\d+\) (?P<test>.+)\n +(?:Failure/Error:|Got \d+ failures)",
        message=_REASON,
    ),
    Format(
        "rspec",
        "test",
        ("An error occurred ",),
        r"An error occurred (?:while loading (?P<file>\S+)\.|in an? .* hook\.)$",
        extent="end",
        end=r"An error occurred |No examples found|Finished in ",
        message=_REASON,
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
    installs=dict.fromkeys(
        ("Installing ", "Using "),
        r"^\w+ (?P<name>[a-z][\w.-]*) (?P<version>\d[\w.]*)(?: \(.*\)| with native extensions)?$",
    ),
    markers=("Failure/Error",),
    totals=r"\d+ (?:examples?|runs), ",
    suffixes=r"rb",
    foreign=r"/gems/",
    statement=r"\s*Failure/Error: ",
    messages={"dependency": r"Could not find gem|cannot load such file"},
    commands={"dependency": r"\bbundle install"},
)
