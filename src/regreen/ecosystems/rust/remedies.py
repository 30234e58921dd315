"""Names that rustc cannot find. Its own suggestions are read in fixers.py."""

from regreen.ecosystems.remedy import Remedies

REMEDIES = Remedies(
    unknown=r"cannot find [\w ,]+ `(\w+)` in|no (?:[\w ]+ named|field) `(\w+)`"
    r"|unresolved import `(?:\w+::)*(\w+)`",
)
