"""Marks that run a test under several sandboxes."""

import pytest


def under(*names):
    return pytest.mark.parametrize("sandbox", names)


both = under("bubblewrap", "landlock")
confined = under("bubblewrap", "landlock", "landlock-alone")
every_mount = under("bubblewrap", "old-bubblewrap", "landlock", "none")
every_launcher = under("bubblewrap", "landlock", "none")
