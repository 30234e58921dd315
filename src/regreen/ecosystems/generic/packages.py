"""Package managers that could not resolve or install, and Docker builds."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

from regreen.ecosystems.format import Format

_NPM = r"npm (?:ERR!|error)"

FORMATS = (
    Format(
        "pip",
        "dependency",
        (
            "ERROR: Cannot install",
            "Could not find a version",
            "ERROR: Could not install",
            "requires a different Python",
            "ERROR: THESE PACKAGES DO NOT MATCH",
        ),
        r" *(?:ERROR: |(?=Could not find a version))(?P<message>.+?)(?: \(from versions: .*)?$",
        extent="end",
        end=r"To fix this|\[notice\]|(?! |$|The conflict|ERROR: |No matching)",
        reach=30,
    ),
    Format(
        "uv",
        "dependency",
        ("No solution found when", "needs to be updated, but", "× Failed to "),
        r" *(?:error:|×) (?:No solution found when .*\n +(?:cause:|╰─▶) )?(?P<message>.+)",
    ),
    Format(
        "npm",
        "dependency",
        ("npm ERR! code E", "npm error code E"),
        rf"{_NPM} code (?P<rule>E(?:RESOLVE|TARGET|404|USAGE|INTEGRITY|BADENGINE|NOVERSIONS))\n"
        rf"(?:{_NPM}\n)?{_NPM} (?:ERESOLVE |notarget )?(?P<message>.+)",
        extent="end",
        end=rf"(?!{_NPM})|{_NPM} (?:Fix the upstream|A complete log|Clean install|Usage:)",
        reach=40,
    ),
    Format(
        "pnpm",
        "dependency",
        ("ERR_PNPM_",),
        r"\W*(?P<rule>ERR_PNPM_(?!RECURSIVE|NO_SCRIPT)\w+)\W+(?P<message>.+)",
        extent="end",
        end=r"Process completed",
        reach=12,
    ),
    Format(
        "yarn",
        "dependency",
        (
            "error Couldn't find",
            "error Your lockfile",
            "error An unexpected",
            ": The engine ",
            "YN0028",
            "YN0082",
            "YN0035",
        ),
        r"(?:error|➤ YN00(?:28|82|35):(?: │)?) (?P<message>.+)",
    ),
    Format(
        "cargo",
        "dependency",
        (
            "error: failed to select a version",
            "error: no matching package",
            "error: failed to get",
            "error: the lock file",
            "error: cannot update the lock file",
        ),
        r"error: (?P<message>.+)",
        extent="end",
        end=r"Process completed",
        reach=15,
    ),
    Format(
        "maven",
        "dependency",
        ("Could not resolve dependencies", "could not be resolved", "Non-resolvable "),
        r"\[(?:ERROR|FATAL)\] +(?P<message>.+?)(?: -> \[Help 1\])?$",
        extent="end",
        end=r"(?!\[ERROR\] +\S)",
    ),
    Format(
        "docker",
        "build",
        ("failed to solve", "returned a non-zero code"),
        r"(?:buildx failed with: )?(?:ERROR: |error: )?(?:failed to build: )?"
        r"(?P<message>(?:failed to solve|The command '.*' returned a non-zero code).+)",
        loose=True,
    ),
)
