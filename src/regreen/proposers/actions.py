"""The typed actions that a model may answer with, and how to find one in its text."""

import json
import re
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, ValidationError, model_validator

from regreen.evidence import Category
from regreen.proposers.protocol import LookUp, Miss


class Edit(BaseModel):
    """With neither `search` nor `definition`, `replace` is the content of a new file."""

    path: str
    replace: str
    search: str = ""
    definition: str = ""
    all: bool = False  # every place that holds `search`


class Rename(BaseModel):
    old: str = Field(pattern=r"^\w+$")
    new: str = Field(pattern=r"^\w+$")
    paths: list[str] = []  # by default, all the code that uses the name


class Quote(BaseModel):
    source: str  # a path, or "log"
    text: str


class Question(BaseModel):
    reason: Literal["spec_conflict", "evidence_conflict", "test_change", "public_api", "migration"]
    question: str
    quotes: list[Quote] = []


class Claim(BaseModel):
    claim: str
    quote: Quote


class Account(BaseModel):
    root_cause: str
    category: Category
    confidence: FiniteFloat
    suggested_fix: str = ""
    evidence: list[Claim] = []


class RepairAction(BaseModel):
    look: list[LookUp] = []
    edits: list[Edit] = []
    renames: list[Rename] = []
    ask: Question | None = None
    summary: str = ""

    @model_validator(mode="after")
    def _has_an_action(self) -> "RepairAction":
        if not (self.look or self.edits or self.renames or self.ask):
            raise ValueError("give one of look, edits, renames or ask")
        return self


class DiagnosisAction(BaseModel):
    look: list[LookUp] = []
    diagnosis: Account | None = None


Action = TypeVar("Action", bound=BaseModel)
_SHORTEST_QUOTE = 6
_LONGEST_ANSWER = 200_000  # characters: more than a model may write, less than an agent may print


def parse_action(text: str, shape: type[Action]) -> Action | Miss:
    """The last JSON object in `text` that opens with one of the action's keys."""
    text = text[-_LONGEST_ANSWER:]
    opening = re.compile(rf'\{{\s*"(?:{"|".join(shape.model_fields)})"')
    decoder = json.JSONDecoder(strict=False)  # models put raw newlines in strings
    found, problem, position = None, "it holds no JSON object", 0
    while start := opening.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            problem, position = f"its JSON is broken ({error.msg})", max(error.pos, start.end())
        except (RecursionError, ValueError):  # nested without end, or a number without end
            break
    if found is not None:
        try:
            return shape.model_validate_json(json.dumps(found))  # refuses half a character
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'action'}: {first['msg']}"
    return Miss(f"The answer could not be used: {problem}. Answer with one JSON object as shown.")


def is_quoted(quote: str, text: str) -> bool:
    """Spacing aside, and long enough to show something."""
    squeezed = "".join(quote.split())
    return len(squeezed) >= _SHORTEST_QUOTE and squeezed in "".join(text.split())
