"""GitHub, GitLab and Gitea: runs, logs and pull requests, behind one protocol."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from regreen.errors import InputError, ServiceError
from regreen.forges.access import Access, Host
from regreen.forges.git import Remote
from regreen.forges.protocol import Project, Pulls, Runs
from regreen.frozen import frozen


@frozen
class Forge:
    project: Project
    host: Host
    git: Remote
    pulls: Pulls
    _runs: Runs | None

    @property
    def runs(self) -> Runs:
        if self._runs is None:
            raise InputError(f"regreen cannot read runs on {self.host.name}: give a log or command")
        return self._runs

    def require_token(self, purpose: str) -> None:
        if not self.host.token:
            raise ServiceError(
                f"{purpose} needs a token for {self.host.name}: {self.host.token_advice}"
            )


@contextmanager
def connect(
    project: Project, access: Access | None, notify: Callable[[str], None] = lambda _: None
) -> Iterator[Forge]:
    """Each forge lives in the module of its name, which has `headers` and `adapters`."""
    from regreen.forges.api import Api

    access = access or Access.from_environment()
    host = access.host_of(project)
    module = importlib.import_module(f"regreen.forges.{project.forge}")
    with closing(Api(host, module.headers(host.token), notify)) as api:
        pulls, runs = module.adapters(api, project)
        yield Forge(
            project, host, Remote(project, host, access.personal, pulls.addresses), pulls, runs
        )
