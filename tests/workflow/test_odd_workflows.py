"""Whatever a workflow holds, reading it gives jobs or reasons."""

import copy
import random
from types import SimpleNamespace

import pytest
import yaml

from regreen.repo.trees import Entry
from regreen.workflow import gitlab
from regreen.workflow.documents import Unreadable, parse_documents
from regreen.workflow.github import jobs as github
from regreen.workflow.job import JobState, WorkflowJob
from tests.workflow import test_github as hub
from tests.workflow import test_gitlab as lab

ODD = [
    *(None, True, 3, 1.5, "", "test", [], {}, [None], [[1]], {"a": {"b": [1]}}, [{"a": None}]),
    *(
        "${{ fromJSON('[') }}",
        "${{ matrix }}",
        "${{ env }}",
        "${{ vars.X }}",
        "${{ ( }}",
        "/",
        "./",
    ),
    *("${{ steps.ls.outputs.all }}", "${{ needs.test.outputs.all }}", "${{ toJSON(github) }}"),
]
STEPS = [
    "{id: a, uses: ./own, with: {marks: x}, env: {A: b}, if: true, continue-on-error: true}",
    "{run: pytest, shell: bash, working-directory: a}",
    "{uses: actions/checkout@v4, with: {repository: a/b, fetch-depth: 0}}",
]
JOB = {"services": "{db: {image: a, ports: [1], env: {A: 1}}}", "container": "{image: node}"}
SAMPLES = [
    *((hub.CI, text) for text in (hub.COMPUTED, hub.BUILT, hub.MANY, hub.CALLER)),
    (hub.CI, hub.workflow(STEPS, strategy="{matrix: {a: [1], include: [{a: 2}]}}", **JOB)),
    *((lab.CI, text) for text in (lab.ONE_SHELL, lab.STAGED, lab.SPREAD[lab.CI])),
]
OTHERS = {"own/action.yml": hub.ACTION, ".github/workflows/shared.yml": hub.CALLED, **lab.SPREAD}


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def read(path, files, root):
    tree = SimpleNamespace(id="t", commit="c", repository=SimpleNamespace(root=root))
    tree.entries = dict.fromkeys(files, Entry("100644", "blob"))
    tree.read = lambda name: files.get(name, "").encode()
    state, count = JobState("/work", "/scratch"), 0
    for job in (gitlab if path == lab.CI else github).jobs(tree, path):
        for index, step in enumerate(job.steps if isinstance(job, WorkflowJob) else ()):
            count += bool(job.step(index, state).command)
            if step.command:
                job.bound(step.command, state)
    return count


@pytest.mark.parametrize(("path", "text"), SAMPLES, ids=range(len(SAMPLES)))
def test_any_value_in_any_place(path, text, tmp_path):
    chance, commands = random.Random(3), 0
    for _ in range(50):
        document = copy.deepcopy(parse_documents(path, text.encode())[0])
        holder, key = chance.choice(list(places(document)))
        holder[key] = chance.choice(ODD)
        try:
            commands += read(
                path, OTHERS | {path: yaml.dump(document, Dumper=yaml.SafeDumper)}, tmp_path
            )
        except Unreadable as error:
            assert str(error)
    assert commands
