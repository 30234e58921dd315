import pytest

from tests.forges.shop import BAD, FILES


@pytest.fixture
def shop(project):
    """Its one test fails."""
    project.commit({**FILES, "shop.py": BAD})
    return project
