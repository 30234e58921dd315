"""A repository pinned at one commit: symbols, imports, changes and candidates."""

from regreen.repo.baseline import Baseline, BaseStanding, choose_baseline, compare_with_base
from regreen.repo.changes import ChangeSummary, Hunk, file_diff, related_hunks, summarize_changes
from regreen.repo.checkout import apply_to_checkout
from regreen.repo.culprit import Culprit, find_culprit
from regreen.repo.documents import Conventions, conventions, find_specs
from regreen.repo.graph import callers, related_tests, resolve_path
from regreen.repo.located import Located, Unit
from regreen.repo.overview import repository_map
from regreen.repo.ranking import locate
from regreen.repo.reading import Excerpt, excerpts, list_directory, read_range, search_symbols
from regreen.repo.roles import is_document, is_manifest, is_test_path
from regreen.repo.symbols import Definition, definitions, find_definitions

__all__ = [
    "BaseStanding",
    "Baseline",
    "ChangeSummary",
    "Conventions",
    "Culprit",
    "Definition",
    "Excerpt",
    "Hunk",
    "Located",
    "Unit",
    "apply_to_checkout",
    "callers",
    "choose_baseline",
    "compare_with_base",
    "conventions",
    "definitions",
    "excerpts",
    "file_diff",
    "find_culprit",
    "find_definitions",
    "find_specs",
    "is_document",
    "is_manifest",
    "is_test_path",
    "list_directory",
    "locate",
    "read_range",
    "related_hunks",
    "related_tests",
    "repository_map",
    "resolve_path",
    "search_symbols",
    "summarize_changes",
]
