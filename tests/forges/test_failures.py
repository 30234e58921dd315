"""When the service fails: each case works, or ends in a message with the remedy."""

import time
import zipfile

import pytest

from regreen.errors import ServiceError
from regreen.forges import api, artifacts, connect
from regreen.forges.access import Access, Host
from regreen.remote.collect import open_remote
from tests.forges.shop import red_run
from tests.forges.standins import Job
from tests.forges.standins.server import Reply


def fetch_log(forge, into, access=None):
    run = forge.runs[-1] if forge.runs else forge.add_run("0" * 40, [Job("test", log="the log")])
    with connect(forge.project, access) as connected:
        connected.runs.save_log(connected.runs.jobs(connected.runs.run(run.id))[0], into / "log")
    return (into / "log").read_text()


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (Reply({}, 429, {"Retry-After": 7}), [7, 7]),
        (Reply({"message": "You have exceeded a secondary rate limit"}, 403), [60, 120]),
        (Reply(b"<html>", 502), [0.5, 1]),
    ],
)
def test_short_trouble_is_sat_out(forge, tmp_path, waits, reply, seconds):
    forge.refuse("GET .*/jobs$", reply, times=2)
    assert (fetch_log(forge, tmp_path), waits) == ("the log", seconds)


def test_a_primary_limit_is_waited_for_only_if_it_ends_soon(github, tmp_path, waits):
    def limited(seconds):
        reset = int(time.time()) + seconds
        return Reply({}, 403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset})

    github.refuse("GET", limited(100))
    assert fetch_log(github, tmp_path) == "the log" and len(waits) == 1
    github.refuse("GET", limited(1800))
    with pytest.raises(ServiceError, match=r"rate limit is reached: try again in \d+ min"):
        fetch_log(github, tmp_path)


def test_storage_never_sees_the_token_and_a_spent_address_is_renewed(github, tmp_path, waits):
    github.refuse("GET /storage", Reply(b"expired", 403))
    assert fetch_log(github, tmp_path) == "the log"
    assert [request.headers["Authorization"] for request in github.downloads] == [None, None]
    github.refuse("GET /storage", Reply(b"signature", 403), times=4)
    with pytest.raises(ServiceError, match="file storage") as raised:
        fetch_log(github, tmp_path)
    assert "signature" not in str(raised.value)


def test_gitlabs_own_header_does_not_follow_a_redirect(gitlab, tmp_path):
    gitlab.refuse("/trace", gitlab._redirect(b"from storage"))
    assert fetch_log(gitlab, tmp_path) == "from storage"
    assert gitlab.downloads[0].headers["PRIVATE-TOKEN"] is None


def test_a_log_that_is_not_there_yet_is_asked_for_again(github, tmp_path, waits):
    github.refuse("/logs", Reply({}, 404))
    assert fetch_log(github, tmp_path) == "the log"


def test_tokens_that_are_missing_or_wrong(forge, tmp_path):
    with pytest.raises(ServiceError, match=r"no token for .*set G\w+_TOKEN"):
        fetch_log(forge, tmp_path, Access((Host(forge.name, forge.url),)))
    with pytest.raises(ServiceError, match="wrong or has expired"):
        fetch_log(forge, tmp_path, forge.access("stale"))


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (Reply({}, 403, {"X-Accepted-GitHub-Permissions": "actions=read"}), "actions: read"),
        (Reply({}, 403, {"X-GitHub-SSO": "required"}), "single sign-on"),
        (Reply(b"<html>Sign in"), "sign-in page"),
    ],
)
def test_a_refusal_names_its_remedy(github, tmp_path, reply, remedy):
    github.refuse("GET", reply)
    with pytest.raises(ServiceError, match=remedy):
        fetch_log(github, tmp_path)


def test_an_answer_past_the_limit_is_refused(forge, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "_MAX_JSON_BYTES", 10)
    with pytest.raises(ServiceError, match="more than the limit"):
        fetch_log(forge, tmp_path)


def test_a_list_without_end_is_refused(github, tmp_path):
    endless = Reply({"jobs": []}, headers={"Link": '<?page=2>; rel="next"'})
    github.refuse("GET .*/jobs$", endless, times=50)
    with pytest.raises(ServiceError, match="over 50 pages"):
        fetch_log(github, tmp_path)


def test_reports_past_the_limit_or_damaged_are_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(artifacts, "MAX_ARTIFACT_BYTES", 10)
    with zipfile.ZipFile(path := tmp_path / "artifact", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("unbounded.xml", "<a/>", zipfile.ZIP_BZIP2)
        for name in ("first", "second", "third"):
            archive.writestr(f"{name}.xml", "<b/>")
    assert list(artifacts.xml_files(path)) == [b"<b/>", b"<b/>"]
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        assert not zipfile.is_zipfile(path) or set(artifacts.xml_files(path)) <= {b"<b/>"}


def test_an_expired_log_fails_only_if_it_is_the_red_one(forge, project):
    red = red_run(forge, project)
    forge.runs[0].jobs[0].log = None
    with open_remote(red.url, project.path) as got:
        assert got.run.green.commit
    red.jobs[0].log = None
    with (
        pytest.raises(ServiceError, match=r"expired.*run the job again"),
        open_remote(red.url, None),
    ):
        pass


def test_without_git_there_is_still_a_diagnosis(forge, project):
    red = red_run(forge, project)
    forge.refuse("info/refs", Reply(b"", 500), times=10)
    with open_remote(red.url, None, need_source=False) as got:
        assert got.root is None and "source was not read" in got.run.notes[0]
        assert "test_total" in got.run.evidence.brief
    with pytest.raises(ServiceError, match="git fetch failed"), open_remote(red.url, None):
        pass


@pytest.mark.parametrize("body", [b"null", b"{}", b"[[]]", b'"text"', b'{"jobs": [7]}'])
def test_json_of_another_shape_is_the_services_failure(github, tmp_path, body):
    github.refuse("GET .*/jobs$", Reply(body))
    with pytest.raises(ServiceError, match="unexpected form"):
        fetch_log(github, tmp_path)


@pytest.mark.parametrize("body", [b"null", b"[{}]", b'{"message": "maintenance"}'])
def test_also_in_a_list_that_is_read_lazily(forge, body):
    forge.refuse("GET", Reply(body))
    with connect(forge.project, None) as connected, pytest.raises(ServiceError, match="unexpected"):
        list(connected.pulls.comments(1))


def test_a_null_in_a_required_field_is_the_services_failure(gitlab):
    row = {"id": 1, "ref": "main", "web_url": "", "status": "failed", "sha": None}
    gitlab.refuse("GET", Reply(row))
    with (
        connect(gitlab.project, None) as connected,
        pytest.raises(ServiceError, match="sha is no text"),
    ):
        connected.runs.run(1)
