"""GitLab's merge requests and comments."""

from collections.abc import Iterator
from dataclasses import dataclass

from regreen.forges.api import Api, Json
from regreen.forges.records import Comment, Project, PullRequest, PullState, Status, Wording

_STATUSES: dict[str, Status] = {
    "success": "green",
    "failed": "red",
    "canceled": "cancelled",
    "canceling": "cancelled",
    "skipped": "other",
}
_STATES: dict[str, PullState] = {"merged": "merged", "closed": "closed"}


def status_of(row: Json) -> Status:
    return _STATUSES.get(row["status"], "pending")


@dataclass(frozen=True)
class GitLabPulls:
    api: Api
    project: Project
    root: str

    def addresses(self) -> list[str]:
        project = self.api.get(self.root)
        return [project[key] for key in ("http_url_to_repo", "ssh_url_to_repo") if project.get(key)]

    def default_branch(self) -> str:
        return str(self.api.get(self.root)["default_branch"])

    def pull(self, number: int) -> PullRequest:
        return _pull(self.api.get(f"{self.root}/merge_requests/{number}"))

    def from_branch(self, branch: str, fork: str | None = None) -> list[PullRequest]:
        rows = self.api.pages(f"{self.root}/merge_requests", source_branch=branch, state="all")
        return [pull for pull in map(_pull, rows) if pull.fork == fork]

    def open(self, branch: str, base: str, wording: Wording) -> PullRequest:
        branches = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        path = f"{self.root}/merge_requests"
        return _pull(self.api.send("POST", path, **branches, **_fields(wording)))

    def update(self, number: int, wording: Wording) -> PullRequest:
        path = f"{self.root}/merge_requests/{number}"
        return _pull(self.api.send("PUT", path, **_fields(wording)))

    def was_reopened(self, number: int) -> bool:
        events = self.api.pages(f"{self.root}/merge_requests/{number}/resource_state_events")
        return any(event["state"] == "reopened" for event in events)

    def ci_status(self, pull: PullRequest) -> list[Status]:
        pipeline = self.api.get(f"{self.root}/merge_requests/{pull.number}").get("head_pipeline")
        return [status_of(pipeline)] if pipeline else []

    def user(self) -> str | None:
        return str(self.api.get("/user")["username"])

    def comments(self, on: int | str) -> Iterator[Comment]:
        for discussion in self.api.pages(self._thread(on)):
            yield self._comment(on, discussion["id"], discussion["notes"][0])

    def write_comment(self, on: int | str, body: str, replacing: Comment | None) -> Comment:
        if replacing:
            self.api.send("PUT", f"{self._thread(on)}/{replacing.id}", body=body)
            return replacing
        if isinstance(on, int):  # a note, because an unresolved discussion can block the merge
            path = f"{self.root}/merge_requests/{on}/notes"
            return self._comment(on, "", self.api.send("POST", path, body=body))
        discussion = self.api.send("POST", self._thread(on), body=body)
        return self._comment(on, discussion["id"], discussion["notes"][0])

    def _thread(self, on: int | str) -> str:
        kind = "merge_requests" if isinstance(on, int) else "repository/commits"
        return f"{self.root}/{kind}/{on}/discussions"

    def _comment(self, on: int | str, discussion: str, note: Json) -> Comment:
        page = f"{self.project.url}/-/{'merge_requests' if isinstance(on, int) else 'commit'}/{on}"
        place, url = f"{discussion}/notes/{note['id']}", f"{page}#note_{note['id']}"
        return Comment(place, url, note["body"], note["author"]["username"])


def _fields(wording: Wording) -> dict[str, str]:
    title = ("Draft: " if wording.draft else "") + wording.title
    return {"title": title, "description": wording.body}


def _pull(row: Json) -> PullRequest:
    source = row["source_project_id"]
    return PullRequest(
        number=row["iid"],
        url=row["web_url"],
        state=_STATES.get(row["state"], "open"),
        branch=row["source_branch"],
        base=row["target_branch"],
        head=row["sha"] or "",
        title=row["title"],
        body=row["description"] or "",
        fork=None if source == row["target_project_id"] else f"project {source}",
    )
