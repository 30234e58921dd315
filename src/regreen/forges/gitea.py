"""Gitea's pull requests, which follow GitHub's but for what is here. Its runs are not read."""

from regreen.forges.api import Api
from regreen.forges.github_pulls import GitHubPulls, pull_of
from regreen.forges.protocol import Project, PullRequest, Status, Wording

_STATUSES: dict[str, Status] = {
    "success": "green",
    "failure": "red",
    "error": "red",
    "pending": "pending",
}


def headers(token: str | None) -> dict[str, str]:
    return {"Authorization": f"token {token}"} if token else {}


def adapters(api: Api, project: Project) -> tuple["GiteaPulls", None]:
    return GiteaPulls(api, project), None


class GiteaPulls(GitHubPulls):
    def from_branch(self, branch: str, fork: str | None = None) -> list[PullRequest]:
        # There is no filter by branch: all that are open, and a page of those closed last.
        path = f"{self.root}/pulls"
        rows = [
            *self.api.pages(path, state="open", limit=50),
            *self.api.get(path, state="closed", sort="recentupdate", limit=50),
        ]
        return [pull for pull in map(pull_of, rows) if (pull.branch, pull.fork) == (branch, fork)]

    def open(self, branch: str, base: str, wording: Wording) -> PullRequest:
        path = f"{self.root}/pulls"
        return pull_of(self.api.send("POST", path, head=branch, base=base, **_fields(wording)))

    def update(self, number: int, wording: Wording) -> PullRequest:
        return pull_of(self.api.send("PATCH", f"{self.root}/pulls/{number}", **_fields(wording)))

    def was_reopened(self, number: int) -> bool:
        events = self.api.pages(f"{self.root}/issues/{number}/timeline", limit=50)
        return any(event["type"].text == "reopen" for event in events)

    def ci_status(self, pull: PullRequest) -> list[Status]:
        combined = self.api.get(f"{self.root}/commits/{pull.head}/status")
        return [_STATUSES.get(row["status"].text, "other") for row in combined["statuses"] or ()]


def _fields(wording: Wording) -> dict[str, str]:
    return {"title": ("WIP: " if wording.draft else "") + wording.title, "body": wording.body}
