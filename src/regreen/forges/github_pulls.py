"""GitHub's pull requests and comments, and commits that GitHub signs."""

import base64
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from regreen.forges.protocol import Comment, Project, PullRequest, Status, Wording
from regreen.forges.refusals import ForgeError
from regreen.forges.replies import Json
from regreen.frozen import frozen

if TYPE_CHECKING:
    from regreen.forges.api import Api

_STATUSES: dict[str, Status] = {
    "success": "green",
    "failure": "red",
    "timed_out": "red",
    "startup_failure": "red",
    "cancelled": "cancelled",
    "action_required": "pending",
    "": "pending",
}


def status_of(row: Json) -> Status:
    return _STATUSES.get(row["conclusion"].text_or_empty, "other")


@frozen
class GitHubPulls:
    api: "Api"
    project: Project

    @property
    def root(self) -> str:
        return f"/repos/{self.project.path}"

    def addresses(self) -> list[str]:
        project = self.api.get(self.root)
        return [project[key].text for key in ("clone_url", "ssh_url") if project[key]]

    def default_branch(self) -> str:
        return self.api.get(self.root)["default_branch"].text

    def pull(self, number: int) -> PullRequest:
        return pull_of(self.api.get(f"{self.root}/pulls/{number}"))

    def from_branch(self, branch: str, fork: str | None = None) -> list[PullRequest]:
        owner = (fork or self.project.path).partition("/")[0]
        rows = self.api.pages(f"{self.root}/pulls", head=f"{owner}:{branch}", state="all")
        return [pull for pull in map(pull_of, rows) if (pull.branch, pull.fork) == (branch, fork)]

    def open(self, branch: str, base: str, wording: Wording) -> PullRequest:
        path, fields = f"{self.root}/pulls", {"head": branch, "base": base, "body": wording.body}
        try:
            row = self.api.send("POST", path, title=wording.title, draft=wording.draft, **fields)
        except ForgeError as error:
            if "Draft pull requests are not supported" not in str(error):
                raise
            row = self.api.send("POST", path, title=f"Draft: {wording.title}", **fields)
        return pull_of(row)

    def update(self, number: int, wording: Wording) -> PullRequest:
        path = f"{self.root}/pulls/{number}"
        # REST cannot turn a request back into a draft, so the title has to say it.
        marked = wording.draft and not self.api.get(path)["draft"]
        title = f"Draft: {wording.title}" if marked else wording.title
        return pull_of(self.api.send("PATCH", path, title=title, body=wording.body))

    def was_reopened(self, number: int) -> bool:
        events = self.api.pages(f"{self.root}/issues/{number}/events")
        return any(event["event"].text == "reopened" for event in events)

    def ci_status(self, pull: PullRequest) -> list[Status]:
        rows = self.api.pages(f"{self.root}/actions/runs", "workflow_runs", head_sha=pull.head)
        in_order = sorted(rows, key=lambda row: row["id"].number)
        latest = {(row["workflow_id"].number, row["event"].text): row for row in in_order}
        return [status_of(row) for row in latest.values() if row["event"].text != "workflow_run"]

    def user(self) -> str | None:
        try:
            return self.api.get("/user")["login"].text
        except ForgeError as error:
            if error.status == 403:
                return None
            raise

    def comments(self, on: int | str) -> Iterator[Comment]:
        return map(_comment, self.api.pages(self._thread(on)))

    def write_comment(self, on: int | str, body: str, replacing: Comment | None) -> Comment:
        if replacing is None:
            return _comment(self.api.send("POST", self._thread(on), body=body))
        kind = "issues/comments" if isinstance(on, int) else "comments"
        return _comment(self.api.send("PATCH", f"{self.root}/{kind}/{replacing.id}", body=body))

    def _thread(self, on: int | str) -> str:
        return f"{self.root}/{'issues' if isinstance(on, int) else 'commits'}/{on}/comments"

    def signed_commit(
        self, parent: str, base_tree: str, files: Sequence[tuple[str, str, bytes | None]], text: str
    ) -> str:
        """GitHub signs what an App commits this way, naming no author."""
        entries = [
            {"path": path, "mode": mode, "type": "blob", "sha": self._blob(content)}
            for path, mode, content in files
        ]
        git = f"{self.root}/git"
        tree = self.api.send("POST", f"{git}/trees", base_tree=base_tree, tree=entries)["sha"].text
        made = self.api.send("POST", f"{git}/commits", message=text, tree=tree, parents=[parent])
        return made["sha"].text

    def _blob(self, content: bytes | None) -> str | None:
        if content is None:
            return None
        encoded = base64.b64encode(content).decode()
        blob = self.api.send("POST", f"{self.root}/git/blobs", content=encoded, encoding="base64")
        return blob["sha"].text


def pull_of(row: Json) -> PullRequest:
    home, source = row["base"]["repo"], row["head"]["repo"]
    return PullRequest(
        number=row["number"].number,
        url=row["html_url"].text,
        state="merged" if row["merged_at"] else "open" if row["state"].text == "open" else "closed",
        branch=row["head"]["ref"].text,
        base=row["base"]["ref"].text,
        head=row["head"]["sha"].text,
        title=row["title"].text,
        body=row["body"].text_or_empty,
        fork=fork_of(home, source),
    )


def fork_of(home: Json, source: Json) -> str | None:
    if source["id"].value == home["id"].number:
        return None
    return source["full_name"].text_or_empty or "a deleted fork"


def _comment(row: Json) -> Comment:
    author = row["user"]["login"].text_or_empty
    return Comment(str(row["id"].number), row["html_url"].text, row["body"].text_or_empty, author)
