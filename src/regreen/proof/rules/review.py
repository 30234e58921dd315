"""What each rule is given."""

from typing import TYPE_CHECKING

from regreen.evidence import Evidence
from regreen.frozen import frozen
from regreen.proof.diff import TextPatch
from regreen.proof.violations import Kind, Mode, weight
from regreen.settings import Settings

if TYPE_CHECKING:
    from regreen.redact import Redactor


@frozen
class Review:
    patch: TextPatch
    settings: Settings
    redactor: "Redactor"
    mode: Mode
    evidence: Evidence | None = None
    on_path: tuple[str, ...] = ()  # files known to bear on the failure

    def heeds(self, kind: Kind) -> bool:
        """Whether it is worth looking for violations of this kind."""
        return weight(kind, self.mode) is not None
