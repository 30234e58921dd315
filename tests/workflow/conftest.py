from contextlib import ExitStack

import pytest

from regreen.repo.repository import open_repository


@pytest.fixture
def tree_of(project):
    """The tree of a commit with these files."""
    with ExitStack() as stack:

        def make(files):
            project.commit(files)
            return stack.enter_context(open_repository(project.path)).tree("HEAD")

        yield make
