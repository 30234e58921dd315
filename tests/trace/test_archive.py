import base64
import json

import pytest

from regreen.errors import InputError
from regreen.trace import archive, open_store
from regreen.trace.archive import export_run, import_run
from regreen.trace.raws import zstd
from tests.trace.sample import sample_log, sample_run


def test_a_run_moves_whole_to_another_store_and_joins_the_importers_tenant(store, tmp_path):
    source = open_store("north", url=f"sqlite:///{tmp_path}/source.db")
    run_id = sample_run(source, extra=" é \0")
    # As an editor on Windows would save it.
    text = json.dumps(export_run(source, run_id), indent=1).replace("\n", "\r\n")
    (tmp_path / "run.json").write_text(text, encoding="utf-8-sig")
    assert import_run(store.for_tenant("south"), tmp_path / "run.json") == run_id
    moved = store.load(run_id)
    assert (moved.entries, moved.result) == (
        source.load(run_id).entries,
        source.load(run_id).result,
    )
    assert moved.summary.tenant == "south"
    log = b"".join(store.read(run_id, moved.step("collect")["log"]))
    assert log == sample_log(" é \0").encode()
    with pytest.raises(InputError, match="already stored"):
        import_run(store, tmp_path / "run.json")


def record(document, type_name):
    return next(one for one in document["records"] if one["type"] == type_name)


OTHER_BYTES = base64.b64encode(zstd.compress(b"other")).decode()
DAMAGE = {
    "a later format": lambda d: d.update(format="regreen-run/2"),
    "an id that is a path": lambda d: d.update(run="../elsewhere"),
    "no time": lambda d: d.update(started=float("nan")),
    "a huge count": lambda d: d.update(tokens=10**30),
    "an unknown record": lambda d: d["records"].append({"type": "thought", "at": 1}),
    "a field of the wrong type": lambda d: record(d, "diff").update(gate=[1]),
    "a malformed step": lambda d: record(d, "step")["data"].update(evidence={"failures": [1]}),
    "a message that is no text": lambda d: d["result"].update(message=[1]),
    "a missing log": lambda d: d["raws"].clear(),
    "an altered log": lambda d: d["raws"].update(dict.fromkeys(d["raws"], OTHER_BYTES)),
    "a cut log": lambda d: d["raws"].update({ref: raw[:40] for ref, raw in d["raws"].items()}),
}


@pytest.fixture
def document():
    store = open_store()
    exported = json.loads(json.dumps(export_run(store, sample_run(store))))
    store.delete(exported["run"])
    return exported


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_export_is_refused_in_one_line_and_stores_nothing(damage, document, tmp_path):
    DAMAGE[damage](document)
    (tmp_path / "run.json").write_text(json.dumps(document))
    with pytest.raises(InputError) as refusal:
        import_run(open_store(), tmp_path / "run.json")
    assert "\n" not in str(refusal.value)
    assert open_store().list() == ()


@pytest.mark.parametrize(
    "content", [b"", b"<!doctype html>", b"[]", b"\xff\xfe\0", b"[" * 10**5], ids=len
)
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(InputError, match="regreen runs export"):
        import_run(open_store(), tmp_path / "run.json")


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_UNPACKED_BYTES"])
def test_an_export_past_a_limit_is_refused(limit, document, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, limit, 1000)
    (tmp_path / "run.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="over"):
        import_run(open_store(), tmp_path / "run.json")


def test_an_imported_run_names_no_agent_to_resume_with(document, tmp_path):
    flags = {"agent": "./theirs", "no_sandbox": True, "rounds": 2}
    record(document, "step")["data"]["request"] = {"flags": flags}
    (tmp_path / "run.json").write_text(json.dumps(document))
    store = open_store()
    run = store.load(import_run(store, tmp_path / "run.json"))
    assert run.step("collect")["request"]["flags"] == {"rounds": 2}
    assert len(run.entries) == len(document["records"]) + 1
