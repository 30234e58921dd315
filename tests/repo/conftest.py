import pytest

from regreen.repo.repository import open_repository


@pytest.fixture
def repository(project):
    with open_repository(project.path) as opened:
        yield opened


@pytest.fixture
def commit(project, repository):
    """Commit files and give the commit's tree."""
    return lambda files, message="Change": repository.tree(project.commit(files, message))
