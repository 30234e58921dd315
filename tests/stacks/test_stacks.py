"""Whole stacks, from a fresh clone to a proved fix, through the command line."""

import json
import shlex
import subprocess

import pytest

from tests.support import regreen
from tests.workspace.registries import add_go_module, use_go_proxy

pytestmark = pytest.mark.slow

EVERY_GATE = {"targeted": "passed", "full": "passed", "diff_policy": "passed", "secrets": "passed"}


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setenv("REGREEN_REPEATS", "2")


def fix(project, command, *, edit=None):
    """`edit` is (path, old, new), for a scripted agent to make."""
    agent = []
    if edit:
        path, old, new = edit
        agent = ["--agent", shlex.join(["sed", "-i", f"s|{old}|{new}|", path])]
    answer = regreen("fix", "--json", *agent, "--", *command.split(), cwd=project.path)
    assert project.git("status", "--porcelain", "--ignored") == ""
    return answer.json


def added(result):
    lines = result["patch"].splitlines()
    return [line[1:].strip() for line in lines if line.startswith("+") and line[:3] != "+++"]


def assert_proved(result):
    assert result["outcome"] == "fixed", result
    assert result["gate"].items() >= EVERY_GATE.items()


DJANGO = {
    "regreen.toml": 'services = ["postgres", "redis"]\n',
    "requirements.txt": "django>=5,<6\npsycopg[binary]\nredis\n",
    "manage.py": """import os
import sys

from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
execute_from_command_line(sys.argv)
""",
    "shop/__init__.py": "",
    "shop/settings.py": """import os

INSTALLED_APPS = ["shop", "django.contrib.postgres"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}}
REDIS = "django.core.cache.backends.redis.RedisCache"
CACHES = {"default": {"BACKEND": REDIS, "LOCATION": os.environ["REDIS_URL"]}}
""",
    "shop/models.py": """from django.contrib.postgres.fields import ArrayField
from django.db import models


class Product(models.Model):
    tags = ArrayField(models.TextField())
""",
    "shop/counts.py": """from django.core.cache import cache

from shop.models import Product


def count_tagged(tag):
    products = Product.objects.filter(tags__contains=[tag])
    return cache.get_or_set(f"count:{tag}", products.count)
""",
    "shop/tests.py": """from django.core.cache import cache
from django.test import TestCase

from shop.counts import count_tagged
from shop.models import Product


class CountTests(TestCase):
    def test_counts_products_with_the_tag_among_others(self):
        Product.objects.create(tags=["red", "new"])
        Product.objects.create(tags=["red"])
        Product.objects.create(tags=["blue"])
        self.assertEqual(count_tagged("red"), 2)
        self.assertEqual(cache.get("count:red"), 2)
""",
}


@pytest.mark.needs("psql", "redis-server")
def test_a_django_app_with_postgres_and_redis(project):
    broken = DJANGO["shop/counts.py"].replace("tags__contains=", "tags=")
    project.commit({**DJANGO, "shop/counts.py": broken}, "Count products by tag")
    edit = ("shop/counts.py", "tags=", "tags__contains=")
    result = fix(project, "python manage.py test", edit=edit)
    assert_proved(result)
    assert added(result) == ["products = Product.objects.filter(tags__contains=[tag])"]


def package(name, **more):
    return json.dumps({"name": name, "version": "1.0.0", "type": "module", **more})


CENTS = """import isNumber from "is-number";

export function toCents(amount) {
  return isNumber(amount) ? Math.round(amount * 100) : 0;
}
"""
WORKSPACE = {
    ".gitignore": "node_modules\n",
    "package.json": package("shop", private=True),
    "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
    "packages/money/package.json": package(
        "@shop/money", main="index.js", dependencies={"is-number": "7.0.0"}
    ),
    "packages/money/index.js": CENTS,
    "packages/cart/package.json": package(
        "@shop/cart",
        scripts={"test": "vitest run"},
        dependencies={"@shop/money": "workspace:*"},
        devDependencies={"vitest": "^3", "vite": "^6"},
    ),
    "packages/cart/cart.js": """import { toCents } from "@shop/money";

export const total = (prices) => prices.reduce((sum, price) => sum + toCents(price), 0);
""",
    "packages/cart/cart.test.js": """import { expect, test } from "vitest";
import { total } from "./cart.js";

test("adds prices in cents", () => {
  expect(total([19.99, 0.29])).toBe(2028);
});
""",
}


@pytest.mark.needs("pnpm")
def test_a_pnpm_workspace_whose_fault_is_in_a_linked_package(project, monkeypatch):
    monkeypatch.setenv("REGREEN_SANDBOX", "landlock")  # where links do not move by themselves
    project.write(WORKSPACE)
    subprocess.run(["pnpm", "install", "--lockfile-only"], cwd=project.path, check=True)
    project.commit({}, "Add the cart")
    slip = CENTS.replace("round", "floor") + '\nexport const CURRENCY = "EUR";\n'
    project.commit({"packages/money/index.js": slip}, "Refactor: name the currency")
    result = fix(project, "pnpm -r test")
    assert_proved(result)
    assert added(result) == ["return isNumber(amount) ? Math.round(amount * 100) : 0;"]


RATES = "package rates\n\nfunc {}(country string) int {{ return 20 }}\n"
MODULE = {
    "price.go": """package shop

import "example.com/rates"

func Gross(net int) int {
\treturn net + net*rates.Tax("GB")/100
}
""",
    "price_test.go": """package shop

import "testing"

func TestGross(t *testing.T) {
\tif got := Gross(50); got != 60 {
\t\tt.Fatalf("got %d, want 60", got)
\t}
}
""",
}


@pytest.mark.needs("go")
def test_a_go_module_broken_by_a_dependency_bump(project, tmp_path, monkeypatch):
    use_go_proxy(tmp_path / "proxy", monkeypatch)
    project.write(MODULE)
    for version, function in (("v0.1.0", "Tax"), ("v0.2.0", "Percent")):
        add_go_module(tmp_path / "proxy", "example.com/rates", version, RATES.format(function))
        manifest = f"module example.com/shop\n\ngo 1.21\n\nrequire example.com/rates {version}\n"
        project.write({"go.mod": manifest})
        subprocess.run(["go", "mod", "tidy"], cwd=project.path, check=True)
        project.commit({}, f"Use rates {version}")
    result = fix(project, "go test ./...", edit=("price.go", "rates.Tax", "rates.Percent"))
    assert_proved(result)
    assert added(result) == ['return net + net*rates.Percent("GB")/100']
