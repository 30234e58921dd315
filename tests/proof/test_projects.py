"""Projects as people have them, from a CI log and a workflow to a proved patch."""

import subprocess
from dataclasses import replace

import pytest

from regreen.proof.job import plan_job
from tests.proof.running import edited, evidence_of, scene
from tests.workspace.registries import add_go_module, use_go_proxy

pytestmark = pytest.mark.slow

WORKFLOW = ".github/workflows/ci.yml"
DJANGO = {
    WORKFLOW: """
jobs:
  test:
    services: {db: {image: "postgres:16"}, cache: {image: "redis:7"}}
    env:
      DATABASE_URL: postgres://shop:shop@localhost:5432/shop
      REDIS_URL: redis://localhost:6379
    steps:
      - run: pip install -r requirements.txt
      - run: python -m django test --settings=settings
      - run: python -m django check --settings=settings
""",
    "requirements.txt": "django>=5,<6\npsycopg[binary]\nredis\n",
    "settings.py": """import os
from urllib.parse import urlsplit

url = urlsplit(os.environ["DATABASE_URL"])
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:],
    "USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}}
CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache",
    "LOCATION": os.environ["REDIS_URL"]}}
""",
    "shop/__init__.py": "",
    "shop/models.py": """from django.core.cache import cache
from django.db import models

class Order(models.Model):
    cents = models.IntegerField()

def revenue():
    return cache.get_or_set("sum", lambda: Order.objects.aggregate(n=models.Max("cents"))["n"])
""",
    "shop/tests.py": """from django.test import TestCase
from shop.models import Order, revenue

class Revenue(TestCase):
    def test_sum(self):
        Order.objects.bulk_create([Order(cents=2), Order(cents=3)])
        self.assertEqual(revenue(), 5)
""",
}
DJANGO_LOG = """FAIL: test_sum (shop.tests.Revenue.test_sum)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/home/runner/work/shop/shop/shop/tests.py", line 7, in test_sum
    self.assertEqual(revenue(), 5)
AssertionError: 3 != 5
"""
PNPM = {
    WORKFLOW: "jobs: {test: {steps: [{run: pnpm install}, {run: pnpm -r test}]}}",
    ".gitignore": "node_modules\n",
    "package.json": '{"private": true}',
    "pnpm-workspace.yaml": "packages: [packages/*]\n",
    "packages/math/package.json": '{"name": "math", "version": "1.0.0"}',
    "packages/math/index.js": "exports.add = (a, b) => a - b;\n",
    "packages/app/package.json": (
        '{"name": "app", "dependencies": {"math": "workspace:*"}, "scripts": {"test": "jest"}}'
    ),
    "packages/app/app.test.js": (
        'test("adds", () => {\n  expect(require("math").add(2, 3)).toBe(5);\n});\n'
    ),
}
PNPM_LOG = """packages/app test: FAIL ./app.test.js
packages/app test:   ● adds
packages/app test:     expect(received).toBe(expected) // Object.is equality
packages/app test:     Expected: 5
packages/app test:     Received: -1
packages/app test: Tests:       1 failed, 1 total
"""
GO = {
    WORKFLOW: "jobs: {test: {steps: [{run: go test ./...}, {run: go vet ./...}]}}",
    "go.mod": "module shop\n\ngo 1.21\n\nrequire example.com/rates v1.2.0\n",
    "shop.go": 'package shop\n\nimport "example.com/rates"\n\nvar Tax = rates.Get()\n',
    "shop_test.go": (
        'package shop\n\nimport "testing"\n\n'
        "func TestTax(t *testing.T) {\n\tif Tax != 20 {\n\t\tt.Fatal(Tax)\n\t}\n}\n"
    ),
}
GO_LOG = "# shop [shop.test]\n./shop.go:5:17: undefined: rates.Get\nFAIL\tshop [build failed]\n"


def proved(here, tmp_path, script, output, fix):
    lines = [
        f"##[group]Run {script}",
        f"\x1b[36;1m{script}\x1b[0m",
        "shell: /usr/bin/bash -e {0}",
        "##[endgroup]",
        *output.splitlines(),
        "##[error]Process completed with exit code 1.",
    ]
    seen = evidence_of(tmp_path, "".join(f"2025-01-02T03:04:05.0000000Z {x}\n" for x in lines))
    plan = plan_job(here.red, seen, here.settings)
    here = replace(here, command=plan.command)
    before = here.reproduce(seen_in_ci=seen)
    assert (plan.stop, before.stop, before.status) == (None, None, "red")
    proof = here.prove(fix, before, later=plan.later)
    assert (proof.verdict, proof.findings, proof.gate.targeted) == ("passed", (), "passed")
    return [run.command for run in proof.runs]


@pytest.mark.needs("psql", "redis-server")
def test_a_django_app_with_postgres_and_redis(project, tmp_path):
    script = "python -m django test --settings=settings"
    fix = edited(DJANGO, "shop/models.py", "Max", "Sum")
    with scene(project, DJANGO, services=("postgres", "redis"), repeats=1) as here:
        assert script.replace(" test", " check") in proved(here, tmp_path, script, DJANGO_LOG, fix)


@pytest.mark.needs("pnpm", "jest")
def test_a_pnpm_workspace_whose_fault_is_in_a_sibling(project, tmp_path):
    project.write(PNPM)
    subprocess.run(["pnpm", "install", "--offline", "--silent"], cwd=project.path, check=True)
    fix = edited(PNPM, "packages/math/index.js", "a - b", "a + b")
    with scene(project, {}, repeats=1) as here:
        proved(here, tmp_path, "pnpm -r test", PNPM_LOG, fix)


@pytest.mark.needs("go")
def test_a_go_module_broken_by_a_dependency_bump(project, tmp_path, monkeypatch):
    code = "package rates\n\nfunc Standard() int { return 20 }\n"
    add_go_module(tmp_path / "proxy", "example.com/rates", "v1.2.0", code)
    use_go_proxy(tmp_path / "proxy", monkeypatch)
    project.write(GO)
    subprocess.run(["go", "mod", "download", "example.com/rates"], cwd=project.path, check=True)
    fix = edited(GO, "shop.go", "Get", "Standard")
    with scene(project, {}, repeats=1) as here:
        assert "go vet ./..." in proved(here, tmp_path, "go test ./...", GO_LOG, fix)
