"""What both stand-ins hold: a repository, runs, requests and comments, and faults to order."""

import base64
import itertools
import re
import threading
import traceback
from dataclasses import dataclass, field
from urllib.parse import urlencode

from regreen.forges.access import Access, Host
from regreen.forges.protocol import Project as ForgeProject
from tests.forges.standins.server import Reply, Server, serve_git
from tests.support import Project


@dataclass
class Job:
    name: str
    conclusion: str | None = "failure"  # in GitHub's words
    log: str | None = ""  # None: expired
    attempt: int = 1
    step: str | None = "Run the tests"  # None: it never started
    minute: int = 5  # when it ended
    annotations: tuple = ()  # (path, line, message)
    extra: dict = field(default_factory=dict)  # more fields of GitLab's
    id: int = 0


@dataclass
class Run:
    id: int
    url: str
    commit: str
    jobs: list
    branch: str = "main"
    event: str = "push"
    workflow: str = "CI"
    conclusion: str | None = "from its jobs"
    pull: "Pull | None" = None
    artifacts: dict = field(default_factory=dict)
    children: dict = field(default_factory=dict)  # GitLab: a trigger job's name and its pipeline
    extra: dict = field(default_factory=dict)
    stale: bool = False  # filtered lists do not have it yet

    @property
    def attempt(self):
        return max((job.attempt for job in self.jobs), default=1)

    @property
    def fork(self):
        return bool(self.pull and self.pull.fork)

    def ended(self, attempt=None):
        if self.conclusion != "from its jobs":
            return self.conclusion
        latest = {j.name: j.conclusion for j in self.jobs if j.attempt <= (attempt or self.attempt)}
        found = {*latest.values(), *(child.ended() for child in self.children.values())}
        return next((c for c in (None, "failure", "cancelled") if c in found), "success")


@dataclass
class Pull:
    number: int
    branch: str
    base: str = "main"
    title: str = "A change"
    body: str = ""
    draft: bool = False
    state: str = "open"  # or merged or closed
    fork: bool = False
    commit: str | None = None  # default: the branch's tip
    reopened: bool = False


@dataclass
class Comment:
    id: int
    on: str
    body: str
    author: str


class World:
    name = api_prefix = token = read_token = ""
    page_size = 100
    other_address = ""  # advertised for cloning

    def __init__(self, root, path="acme/shop"):
        self.root, self.path = root, path
        self.bare = Project(root / f"{path}.git")
        self.bare.path.mkdir(parents=True)
        self.bare.git("init", "-q", "--bare", "-b", "main")
        self.runs, self.pulls, self.comments, self.reruns = [], [], [], []
        self.requests, self.downloads = [], []  # to the API, and to file storage
        self.together = None  # a Barrier that every log's download must meet
        self._faults, self._broken, self._signed = [], [], {}
        self._ids = itertools.count(1001)
        self._lock = threading.RLock()

    def __enter__(self):
        self._site, self._storage = Server(self._handle), Server(self._download)
        self.url = self._site.url
        return self

    def __exit__(self, *_):
        self._site.stop()
        self._storage.stop()
        assert not self._broken, "\n".join(self._broken)

    @property
    def project(self):
        return ForgeProject(self.name, self.url, self.path)

    def access(self, token=None):
        return Access((Host(self.name, self.url, token or self.token),))

    def host(self, project):
        """Take every branch of a local repository, and become its origin."""
        project.git("push", "-q", "--force", str(self.bare.path), "refs/heads/*:refs/heads/*")
        project.git("config", "remote.origin.url", f"{self.url}/{self.path}.git")

    def branches(self):
        rows = self.bare.git(
            "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads"
        )
        return dict(row.split() for row in rows.splitlines())

    def add_run(self, commit, jobs, **details):
        run_id = next(self._ids)
        for job in jobs:
            job.id = next(self._ids)
        self.runs.append(run := Run(run_id, self.run_url(run_id), commit, jobs, **details))
        return run

    def add_pull(self, branch, **details):
        self.pulls.append(pull := Pull(len(self.pulls) + 1, branch, **details))
        return pull

    def add_comment(self, on, body, author):
        self.comments.append(comment := Comment(next(self._ids), str(on), body, author))
        return comment

    def merge_commit(self, head, base):
        """The commit that a request's run tests, which is on neither branch."""
        tree = self.bare.git("merge-tree", "--write-tree", base, head)
        words = ("commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
        return self.bare.git(*words)

    def refuse(self, pattern, reply, times=1, after=False):
        """Answer `METHOD /path` with `reply`; `after` carries the request out all the same."""
        self._faults += [(re.compile(pattern), reply, after)] * times

    def _run(self, run_id):
        return next(run for run in self.runs if run.id == int(run_id))

    def _job(self, job_id):
        return next((r, j) for r in self.runs for j in r.jobs if j.id == int(job_id))

    def _pull(self, number):
        return next(pull for pull in self.pulls if pull.number == int(number))

    def _tip(self, pull):
        return pull.commit or self.branches().get(pull.branch, "0" * 40)

    def _edit_comment(self, comment_id, body):
        comment = next(c for c in self.comments if c.id == int(comment_id))
        comment.body = body
        return comment

    def _handle(self, request):
        if not request.path.startswith(self.api_prefix):
            return self._fault(request) or self._git(request)
        with self._lock:
            self.requests.append(request)
            return self._fault(request) or self._checked(request)

    def _fault(self, request):
        with self._lock:
            for fault in self._faults:
                pattern, reply, after = fault
                if pattern.search(f"{request.method} {request.path}"):
                    self._faults.remove(fault)
                    if after:
                        self._checked(request)
                    return reply
        return None

    def _checked(self, request):
        try:
            return self.answer(request)
        except StopIteration:
            return Reply({"message": "Not Found"}, 404)
        except Exception:
            self._broken.append(
                f"{request.method} {request.path}\n{traceback.format_exc()[-3000:]}"
            )
            return Reply({"message": "the stand-in broke"}, 400)

    def _git(self, request):
        login = base64.b64decode((request.headers["Authorization"] or "").removeprefix("Basic "))
        token = login.decode().partition(":")[2]
        if token not in (self.token, self.read_token):
            return Reply(b"", 401, {"WWW-Authenticate": "Basic"})
        if token != self.token and "receive-pack" in f"{request.path}{request.query}":
            return Reply(b"", 403)
        return serve_git(self.root, request)

    def _redirect(self, content):
        """To another origin, by an address that works once."""
        signature = f"signature{next(self._ids)}"
        self._signed[signature] = content
        return Reply(b"", 302, {"Location": f"{self._storage.url}/storage?sig={signature}"})

    def _download(self, request):
        self.downloads.append(request)
        content = self._signed.pop(request.query["sig"], None)
        if self.together and len(self.downloads) <= self.together.parties:
            self.together.wait(timeout=60)
        return self._fault(request) or (Reply(b"", 403) if content is None else Reply(content))

    def _page(self, request, items, wrap=lambda page: page):
        size = min(int(request.query.get("per_page", 20)), self.page_size)
        number = int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode({**request.query, 'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(items) > number * size else {}
        return Reply(wrap(items[(number - 1) * size : number * size]), 200, headers)


def route(method, template):
    """Mark a method as the answer to a path, whose `{names}` become its arguments."""

    def mark(function):
        pattern = re.compile(re.sub(r"\{\w+\}", "([^/]+)", template))
        function.route = (method, template, pattern)
        return function

    return mark


def find_route(world, method, path):
    for function in vars(type(world)).values():
        wanted, template, pattern = getattr(function, "route", (None, None, None))
        if wanted == method and (found := pattern.fullmatch(path)):
            return function, template, found.groups()
    raise AssertionError(f"no such endpoint: {method} {path}")
