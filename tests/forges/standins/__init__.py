"""Loopback stand-ins for GitHub and GitLab, each with a real bare repository behind it.

with GitHub(tmp_path / "forge") as forge:
    forge.host(project)
    run = forge.add_run(commit, [Job("test", "failure", log)])
    # run.url is the target, and forge.env holds the variables that lead regreen here.
"""

from tests.forges.standins.github import GitHub
from tests.forges.standins.gitlab import GitLab
from tests.forges.standins.world import Job, Pull, Run

__all__ = ["GitHub", "GitLab", "Job", "Pull", "Run"]
