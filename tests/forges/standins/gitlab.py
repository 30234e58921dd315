"""A self-hosted GitLab, as far as regreen uses it, written from its API documentation."""

import re
from urllib.parse import quote

from tests.forges.standins.server import Reply
from tests.forges.standins.world import World, find_route, route

STATUSES = {"success": "success", "failure": "failed", "cancelled": "canceled", None: "running"}


class GitLab(World):
    name, api_prefix = "gitlab", "/api/v4"
    token, read_token = "glpat-" + "w" * 20, "glpat-" + "r" * 20
    login = "maintainer"

    def __init__(self, root, path="acme/retail/shop"):
        super().__init__(root, path)

    @property
    def env(self):
        return {"GITLAB_HOST": self.url, "GITLAB_TOKEN": self.token}

    def run_url(self, run_id):
        return f"{self.url}/{self.path}/-/pipelines/{run_id}"

    def job_url(self, run, job):
        return f"{self.url}/{self.path}/-/jobs/{job.id}"

    def pull_url(self, pull):
        return f"{self.url}/{self.path}/-/merge_requests/{pull.number}"

    def log(self, commit, command, output, exit_code=1, subject=""):
        failed = f"\x1b[31;1mERROR: Job failed: exit code {exit_code}\n\x1b[0;m"
        return (
            "\x1b[0KRunning with gitlab-runner 18.4.0 (139a0ac0)\x1b[0;m\n"
            "section_start:1767322800:get_sources\r\x1b[0K\x1b[0K\x1b[36;1mGetting source\x1b[0;m\n"
            f"\x1b[32;1mChecking out {commit[:8]} as detached HEAD (ref is main)...\x1b[0;m\n"
            "section_end:1767322801:get_sources\r\x1b[0Ksection_start:1767322801:step_script\r"
            '\x1b[0K\x1b[0K\x1b[36;1mExecuting "step_script" stage of the job script\x1b[0;m\n'
            f"\x1b[32;1m$ {command}\x1b[0;m\n{output.rstrip()}\n"
            "section_end:1767322809:step_script\r\x1b[0K"
            + (failed if exit_code else "\x1b[32;1mJob succeeded\x1b[0;m\n")
        )

    def answer(self, request):
        token = request.headers["PRIVATE-TOKEN"]
        if token not in (self.token, self.read_token):
            said = ("401 Unauthorized", 401) if token else ("404 Project Not Found", 404)
            return Reply({"message": said[0]}, said[1])
        if request.method != "GET" and token != self.token:
            return Reply({"error": "insufficient_scope"}, 403)
        path = request.path.removeprefix(self.api_prefix)
        if path == "/user":
            return Reply({"username": self.login})
        project, rest = re.fullmatch("/projects/([^/]+)(.*)", path).groups()
        owner = {quote(self.path, safe=""): 1, "1": 1, "2": 2}.get(project)
        named = re.match(r"/(pipelines|jobs)/(\d+)", rest)
        run = named and (self._job(named[2])[0] if named[1] == "jobs" else self._run(named[2]))
        if owner != (2 if run and run.fork else 1):
            return Reply({"message": "404 Not Found"}, 404)
        function, _, values = find_route(self, request.method, rest)
        return function(self, request, *values)

    def _run_json(self, run):
        kind = "head" if run.pull and run.commit == self._tip(run.pull) else "merge"
        is_child = any(run is child for other in self.runs for child in other.children.values())
        source = "merge_request_event" if run.pull else run.event
        return {
            "id": run.id,
            "project_id": 2 if run.fork else 1,
            "web_url": run.url.replace(self.path, "stranger/shop") if run.fork else run.url,
            "status": STATUSES[run.ended()],
            "source": "parent_pipeline" if is_child else source,
            "ref": f"refs/merge-requests/{run.pull.number}/{kind}" if run.pull else run.branch,
            "sha": run.commit,
        }

    def _job_json(self, run, job):
        return {
            "id": job.id,
            "name": job.name,
            "web_url": self.job_url(run, job),
            "status": STATUSES[job.conclusion],
            "allow_failure": False,
            "pipeline": self._run_json(run),
            **({"failure_reason": "script_failure"} if job.conclusion == "failure" else {}),
            **job.extra,
        }

    def _pull_json(self, pull):
        return {
            "iid": pull.number,
            "web_url": self.pull_url(pull),
            "state": "opened" if pull.state == "open" else pull.state,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 2 if pull.fork else 1,
            "target_project_id": 1,
            "sha": self._tip(pull),
            "title": pull.title,
            "description": pull.body or None,
        }

    def _discussion_json(self, comment):
        note = {"id": comment.id, "body": comment.body, "author": {"username": comment.author}}
        return {"id": f"d{comment.id}", "notes": [note]}

    def _described(self, pull, given):
        pull.title, pull.body = given["title"], given["description"].strip()
        pull.draft = pull.title.startswith("Draft:")
        return self._pull_json(pull)

    @route("GET", "")
    def get_project(self, request):
        return Reply({"id": 1, "default_branch": "main", "ssh_url_to_repo": self.other_address})

    @route("GET", "/pipelines")
    def list_pipelines(self, request):
        wanted = {k: v for k, v in request.query.items() if k in ("ref", "status", "source")}
        runs = [run for run in self.runs[::-1] if not run.fork and not (run.stale and wanted)]
        rows = [row for row in map(self._run_json, runs) if wanted.items() <= row.items()]
        shown = [row for row in rows if row["source"] != "parent_pipeline" or "source" in wanted]
        return self._page(request, shown)

    @route("GET", "/pipelines/{id}")
    def get_pipeline(self, request, run_id):
        run = self._run(run_id)
        return Reply({**self._run_json(run), "yaml_errors": run.extra.get("yaml_errors")})

    @route("GET", "/pipelines/{id}/jobs")
    def list_jobs(self, request, run_id):
        run = self._run(run_id)
        latest = {job.name: job for job in run.jobs}.values()
        jobs = run.jobs if request.query.get("include_retried") == "true" else list(latest)
        return self._page(request, [self._job_json(run, job) for job in jobs[::-1]])

    @route("GET", "/pipelines/{id}/bridges")
    def list_bridges(self, request, run_id):
        run = self._run(run_id)
        rows = [
            {
                "id": child.id * 100,
                "name": name,
                "web_url": run.url,
                "status": STATUSES[child.ended()],
                "allow_failure": False,
                "pipeline": self._run_json(run),
                "downstream_pipeline": self._run_json(child),
            }
            for name, child in run.children.items()
        ]
        return self._page(request, rows)

    @route("GET", "/pipelines/{id}/test_report")
    def get_test_report(self, request, run_id):
        return Reply({"test_suites": self._run(run_id).extra.get("test_suites", [])})

    @route("POST", "/pipelines/{id}/retry")
    def retry(self, request, run_id):
        self.reruns.append(int(run_id))
        return Reply(self._run_json(self._run(run_id)), 201)

    @route("GET", "/jobs/{id}")
    def get_job(self, request, job_id):
        return Reply(self._job_json(*self._job(job_id)))

    @route("GET", "/jobs/{id}/trace")
    def get_trace(self, request, job_id):
        log = self._job(job_id)[1].log
        return Reply({"message": "404 Not Found"}, 404) if log is None else Reply(log.encode())

    @route("GET", "/merge_requests")
    def list_pulls(self, request):
        found = [pull for pull in self.pulls[::-1] if pull.branch == request.query["source_branch"]]
        return self._page(request, [self._pull_json(pull) for pull in found])

    @route("GET", "/merge_requests/{iid}")
    def get_pull(self, request, number):
        pull = self._pull(number)
        runs = [self._run_json(run) for run in self.runs if run.commit == self._tip(pull)]
        return Reply({**self._pull_json(pull), "head_pipeline": runs[-1] if runs else None})

    @route("GET", "/merge_requests/{iid}/pipelines")
    def list_pull_pipelines(self, request, number):
        pull = self._pull(number)
        runs = [run for run in self.runs[::-1] if run.pull is pull or run.branch == pull.branch]
        return self._page(request, [self._run_json(run) for run in runs])

    @route("POST", "/merge_requests")
    def open_pull(self, request):
        branch, base = request.json["source_branch"], request.json["target_branch"]
        assert {branch, base} <= self.branches().keys()
        if any(pull.branch == branch and pull.state == "open" for pull in self.pulls):
            return Reply({"message": ["Another open merge request already exists"]}, 409)
        return Reply(self._described(self.add_pull(branch, base=base), request.json), 201)

    @route("PUT", "/merge_requests/{iid}")
    def edit_pull(self, request, number):
        return Reply(self._described(self._pull(number), request.json))

    @route("GET", "/merge_requests/{iid}/resource_state_events")
    def list_events(self, request, number):
        states = ["closed", "reopened"] if self._pull(number).reopened else []
        return self._page(request, [{"state": state} for state in states])

    @route("GET", "/merge_requests/{iid}/discussions")
    def list_discussions(self, request, on):
        return self._page(request, [self._discussion_json(c) for c in self.comments if c.on == on])

    @route("POST", "/merge_requests/{iid}/notes")
    def post_note(self, request, on):
        return Reply(self.post_commit_discussion(request, on).body["notes"][0], 201)

    @route("PUT", "/merge_requests/{iid}/discussions/{discussion}/notes/{id}")
    def edit_note(self, request, on, discussion, note_id):
        assert discussion == f"d{note_id}"
        comment = self._edit_comment(note_id, request.json["body"])
        return Reply(self._discussion_json(comment)["notes"][0])

    @route("GET", "/repository/commits/{sha}/discussions")
    def list_commit_discussions(self, request, on):
        return self.list_discussions(request, on)

    @route("POST", "/repository/commits/{sha}/discussions")
    def post_commit_discussion(self, request, on):
        comment = self.add_comment(on, request.json["body"], self.login)
        return Reply(self._discussion_json(comment), 201)

    @route("PUT", "/repository/commits/{sha}/discussions/{discussion}/notes/{id}")
    def edit_commit_note(self, request, *values):
        return self.edit_note(request, *values)
