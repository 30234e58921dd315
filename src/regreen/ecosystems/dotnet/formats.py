"""The dotnet command's compilers and test runner."""

from regreen.ecosystems.format import Format, Output

FORMATS = (
    Format(
        "dotnet test",
        "test",
        ("Failed ",),
        r" *Failed +(?P<test>.+?)(?: \[[^\]\n]+\])?\n *Error Message:$",
        extent="end",
        end=r" *(?:Failed|Passed|Skipped)!? |$",
    ),
    Format(
        "dotnet",
        "build",
        ("): error ",),
        r" *(?P<file>\S.*?)\((?P<line>\d+)(?:,\d+)*\): error (?P<rule>[A-Z]+\d+): "
        r"(?P<message>.+?)(?: \[\S+proj\S*\])?$",
    ),
)

OUTPUT = Output(totals=r"(?:Failed|Passed)! +- ", label=r"Error Message", suffixes=r"cs|fs")
