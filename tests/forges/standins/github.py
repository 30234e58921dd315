"""GitHub Enterprise Server, as far as regreen uses it. Every exchange meets the OpenAPI file."""

import base64
import os
import subprocess

import pytest

from tests.forges.standins import openapi
from tests.forges.standins.server import Reply
from tests.forges.standins.world import World, find_route, route

STAMP = "2026-01-02T03:04:05.1234567Z"


class GitHub(World):
    name, api_prefix = "github", "/api/v3"
    token, read_token = "ghp_" + "w" * 36, "ghp_" + "r" * 36

    def __init__(self, *place):
        if not openapi.SPEC.exists():
            pytest.skip("@octokit/openapi is not installed: it needs npm")
        super().__init__(*place)

    @property
    def env(self):
        return {"GITHUB_SERVER_URL": self.url, "GH_TOKEN": self.token}

    @property
    def login(self):
        return "regreen[bot]" if self.token.startswith("ghs_") else "maintainer"

    def run_url(self, run_id):
        return f"{self.url}/{self.path}/actions/runs/{run_id}"

    def job_url(self, run, job):
        return f"{run.url}/job/{job.id}"

    def pull_url(self, pull):
        return f"{self.url}/{self.path}/pull/{pull.number}"

    def log(self, commit, command, output, exit_code=1, subject="Change"):
        lines = [
            "Current runner version: '2.330.0'",
            "##[group]Run actions/checkout@v5",
            "##[endgroup]",
            f"HEAD is now at {commit[:7]} {subject}",
            "[command]/usr/bin/git log -1 --format=%H",
            commit,
            f"##[group]Run {command}",
            f"\x1b[36;1m{command}\x1b[0m",
            "shell: /usr/bin/bash -e {0}",
            "##[endgroup]",
            *output.splitlines(),
            *([f"##[error]Process completed with exit code {exit_code}."] if exit_code else []),
            "Post job cleanup.",
        ]
        return "\ufeff" + "".join(f"{STAMP} {line}\n" for line in lines)

    def answer(self, request):
        assert request.headers["User-Agent"] and request.headers["X-GitHub-Api-Version"]
        token = (request.headers["Authorization"] or "").removeprefix("Bearer ")
        if token not in (self.token, self.read_token):
            return Reply({"message": "Bad credentials"}, 401) if token else self._not_found()
        if request.method != "GET" and token != self.token:
            needed = {"X-Accepted-GitHub-Permissions": "pull_requests=write"}
            return Reply({"message": "Resource not accessible by integration"}, 403, needed)
        path, home = request.path.removeprefix(self.api_prefix), f"/repos/{self.path}"
        if path != "/user" and not path.startswith(home):
            return self._not_found()
        function, template, values = find_route(self, request.method, path.removeprefix(home))
        template = template if path == "/user" else "/repos/{owner}/{repo}" + template
        openapi.check_request(request.method, template, request)
        reply = function(self, request, *values)
        if reply.status < 400:
            reply.body = openapi.complete_reply(request.method, template, reply.status, reply.body)
        return reply

    def _not_found(self):
        return Reply({"message": "Not Found"}, 404)

    def _repository(self, fork=False):
        return (
            {"id": 2, "full_name": "stranger/shop"} if fork else {"id": 1, "full_name": self.path}
        )

    def _run_json(self, run, attempt=None):
        ended = run.ended(attempt)
        listed = run.pull and not run.fork
        return {
            "id": run.id,
            "name": run.workflow,
            "html_url": run.url,
            "workflow_id": sum(run.workflow.encode()),
            "path": f".github/workflows/{run.workflow.lower()}.yml",
            "event": run.event,
            "status": "completed" if ended else "in_progress",
            "conclusion": ended,
            "head_branch": run.branch,
            "head_sha": run.commit,
            "run_attempt": attempt or run.attempt,
            "repository": self._repository(),
            "head_repository": self._repository(run.fork),
            "pull_requests": [{"number": run.pull.number, "base": {"repo": {"id": 1}}}]
            if listed
            else [],
        }

    def _job_json(self, run, job):
        step = {"name": job.step, "status": "completed", "conclusion": job.conclusion}
        return {
            "id": job.id,
            "run_id": run.id,
            "run_attempt": job.attempt,
            "name": job.name,
            "html_url": self.job_url(run, job),
            "status": "completed" if job.conclusion else "in_progress",
            "conclusion": job.conclusion,
            "started_at": "2026-01-02T03:00:00Z",
            "completed_at": f"2026-01-02T03:{job.minute:02}:00Z" if job.conclusion else None,
            "steps": [step] if job.step else [],
        }

    def _pull_json(self, pull):
        return {
            "number": pull.number,
            "html_url": self.pull_url(pull),
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-03T00:00:00Z" if pull.state == "merged" else None,
            "title": pull.title,
            "body": pull.body,
            "draft": pull.draft,
            "head": {
                "ref": pull.branch,
                "sha": self._tip(pull),
                "repo": self._repository(pull.fork),
            },
            "base": {"ref": pull.base, "repo": self._repository()},
        }

    def _comment_json(self, comment):
        url = f"{self.url}/{self.path}/comment/{comment.id}"
        return {
            "id": comment.id,
            "html_url": url,
            "body": comment.body,
            "user": {"login": comment.author},
        }

    def _counted(self, request, key, items):
        return self._page(request, items, lambda page: {"total_count": len(items), key: page})

    @route("GET", "/user")
    def user(self, request):
        if self.token.startswith("ghs_"):
            return Reply({"message": "Resource not accessible by integration"}, 403)
        return Reply({"login": self.login})

    @route("GET", "")
    def repository(self, request):
        return Reply(
            {**self._repository(), "default_branch": "main", "ssh_url": self.other_address}
        )

    @route("GET", "/actions/runs")
    def list_runs(self, request, workflow=None):
        fields = {"branch": "head_branch", "status": "conclusion", "head_sha": "head_sha"}
        wanted = {fields[name]: value for name, value in request.query.items() if name in fields}
        rows = [self._run_json(run) for run in self.runs[::-1] if not (run.stale and wanted)]
        wanted |= {"workflow_id": int(workflow)} if workflow else {}
        rows = [row for row in rows if all(row[name] == wanted[name] for name in wanted)]
        return self._counted(request, "workflow_runs", rows)

    @route("GET", "/actions/workflows/{workflow_id}/runs")
    def list_workflow_runs(self, request, workflow):
        return self.list_runs(request, workflow)

    @route("GET", "/actions/runs/{run_id}")
    def get_run(self, request, run_id):
        return Reply(self._run_json(self._run(run_id)))

    @route("GET", "/actions/runs/{run_id}/attempts/{attempt_number}")
    def get_attempt(self, request, run_id, attempt):
        return Reply(self._run_json(self._run(run_id), int(attempt)))

    @route("GET", "/actions/runs/{run_id}/jobs")
    def list_jobs(self, request, run_id):
        run = self._run(run_id)
        jobs = [
            j for j in run.jobs if request.query.get("filter") == "all" or j.attempt == run.attempt
        ]
        return self._counted(request, "jobs", [self._job_json(run, job) for job in jobs])

    @route("GET", "/actions/jobs/{job_id}")
    def get_job(self, request, job_id):
        return Reply(self._job_json(*self._job(job_id)))

    @route("GET", "/actions/jobs/{job_id}/logs")
    def get_log(self, request, job_id):
        _, job = self._job(job_id)
        if job.log is None or job.step is None:
            return Reply({"message": "Gone"}, 410) if job.step else self._not_found()
        return self._redirect(job.log.encode())

    @route("GET", "/check-runs/{check_run_id}/annotations")
    def list_annotations(self, request, job_id):
        rows = [
            {"path": path, "start_line": line, "message": message, "annotation_level": "failure"}
            for path, line, message in self._job(job_id)[1].annotations
        ]
        return self._page(request, rows)

    @route("GET", "/actions/runs/{run_id}/artifacts")
    def list_artifacts(self, request, run_id):
        rows = [
            {"id": int(run_id) * 100 + n, "name": name, "size_in_bytes": len(content)}
            for n, (name, content) in enumerate(self._run(run_id).artifacts.items())
        ]
        return self._counted(request, "artifacts", rows)

    @route("GET", "/actions/artifacts/{artifact_id}/{archive_format}")
    def get_artifact(self, request, artifact_id, _):
        run_id, index = divmod(int(artifact_id), 100)
        return self._redirect(list(self._run(run_id).artifacts.values())[index])

    @route("POST", "/actions/runs/{run_id}/rerun-failed-jobs")
    def rerun(self, request, run_id):
        self.reruns.append(int(run_id))
        return Reply({}, 201)

    @route("GET", "/pulls")
    def list_pulls(self, request):
        owner, _, branch = request.query["head"].partition(":")
        found = [p for p in self.pulls[::-1] if (p.branch, p.fork) == (branch, owner == "stranger")]
        found = [p for p in found if request.query.get("state") == "all" or p.state == "open"]
        return self._page(request, [self._pull_json(pull) for pull in found])

    @route("GET", "/pulls/{pull_number}")
    def get_pull(self, request, number):
        return Reply(self._pull_json(self._pull(number)))

    @route("POST", "/pulls")
    def open_pull(self, request):
        given = request.json
        branch = given.pop("head")
        assert {branch, given["base"]} <= self.branches().keys() and len(given["body"]) <= 65536
        if any(pull.branch == branch and pull.state == "open" for pull in self.pulls):
            errors = [{"message": f"A pull request already exists for {branch}."}]
            return Reply({"message": "Validation Failed", "errors": errors}, 422)
        return Reply(self._pull_json(self.add_pull(branch, **given)), 201)

    @route("PATCH", "/pulls/{pull_number}")
    def edit_pull(self, request, number):
        vars(pull := self._pull(number)).update(request.json)
        return Reply(self._pull_json(pull))

    @route("GET", "/issues/{issue_number}/events")
    def list_events(self, request, number):
        events = ["closed", "reopened"] if self._pull(number).reopened else []
        return self._page(request, [{"event": event} for event in events])

    @route("GET", "/issues/{issue_number}/comments")
    def list_comments(self, request, on):
        return self._page(request, [self._comment_json(c) for c in self.comments if c.on == on])

    @route("POST", "/issues/{issue_number}/comments")
    def post_comment(self, request, on):
        comment = self.add_comment(on, request.json["body"], self.login)
        return Reply(self._comment_json(comment), 201)

    @route("PATCH", "/issues/comments/{comment_id}")
    def edit_comment(self, request, comment_id):
        return Reply(self._comment_json(self._edit_comment(comment_id, request.json["body"])))

    @route("GET", "/commits/{commit_sha}/comments")
    def list_commit_comments(self, request, on):
        return self.list_comments(request, on)

    @route("POST", "/commits/{commit_sha}/comments")
    def post_commit_comment(self, request, on):
        return self.post_comment(request, on)

    @route("PATCH", "/comments/{comment_id}")
    def edit_commit_comment(self, request, comment_id):
        return self.edit_comment(request, comment_id)

    def _write(self, *words, stdin=b"", **env):
        env = {**os.environ, "GIT_INDEX_FILE": str(self.root / "index"), **env}
        done = subprocess.check_output(["git", *words], cwd=self.bare.path, input=stdin, env=env)
        return done.decode().strip()

    @route("POST", "/git/blobs")
    def create_blob(self, request):
        content = base64.b64decode(request.json["content"])
        return Reply({"sha": self._write("hash-object", "-w", "--stdin", stdin=content)}, 201)

    @route("POST", "/git/trees")
    def create_tree(self, request):
        self._write("read-tree", request.json["base_tree"])
        for entry in request.json["tree"]:
            held = f"{entry['mode']} {entry['sha']}" if entry["sha"] else f"0 {'0' * 40}"
            self._write("update-index", "--index-info", stdin=f"{held}\t{entry['path']}".encode())
        return Reply({"sha": self._write("write-tree")}, 201)

    @route("POST", "/git/commits")
    def create_commit(self, request):
        given = request.json
        assert not given.keys() & {"author", "committer", "signature"}, "GitHub would not sign it"
        words = ("commit-tree", given["tree"], "-p", *given["parents"], "-m", given["message"])
        return Reply({"sha": self._write(*words, GIT_COMMITTER_NAME="GitHub")}, 201)
