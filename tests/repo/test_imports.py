import json

import pytest

from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Location
from regreen.source.graph import callers, importers, related_tests, resolve_path
from regreen.source.index import index_of

TSCONFIG = '{ // shared\n "compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["app/src/*"],},}}'
CORE = json.dumps({"name": "@shop/core", "exports": {".": "./dist/index.js", "./*": "./dist/*.js"}})

# The first file imports exactly those whose name follows a "+"; the others are decoys.
CASES = {
    "python src layout": {
        "tests/test_a.py": "import json, shop.tax as t\nfrom shop import (\n  cart,  # x\n)\n",
        "+src/shop/__init__.py": "",
        "+src/shop/cart.py": "",
        "+src/shop/tax.py": "",
        "archive/shop/cart.py": "",
        "tests/json.py": "",
    },
    "python relative": {
        "p/q/a.py": "from . import b\nfrom ..c import x\n",
        "+p/q/b.py": "",
        "+p/c.py": "",
        "p/q/c.py": "",
    },
    "python declared root and sibling package": {
        "api/tests/test_a.py": "import cart\nimport money.fx\n",
        "api/pytest.ini": "[pytest]\npythonpath = lib\n",
        "+api/lib/cart.py": "",
        "cart.py": "",
        "+libs/money/src/money/fx.py": "",
    },
    "typescript": {
        "app/test/a.ts": 'import a from "../src/a.js"; import "@/b"; import {c} from "@shop/core";'
        ' const d = require("@shop/core/d"); import "react"',
        "app/tsconfig.json": '{"extends": "../tsconfig.base"}',
        "tsconfig.base.json": TSCONFIG,
        "core/package.json": CORE,
        "+app/src/a.ts": "",
        "+app/src/b/index.tsx": "",
        "+core/src/index.ts": "",
        "+core/src/d.ts": "",
        "other/react.ts": "",
    },
    "go": {
        "svc/cart/a_test.go": 'package cart\nimport (\n "fmt"\n t "example.com/svc/tax"\n)\n',
        "svc/go.mod": "module example.com/svc\n",
        "+svc/cart/a.go": "",
        "+svc/tax/t.go": "",
        "svc/tax/t_test.go": "",
        "tax/t.go": "",
    },
    "rust": {
        "app/src/cart.rs": (
            "mod item;\nuse crate::{tax::{rate as r}, fee};\nfn f() { my_core::fx::go() }"
        ),
        "app/Cargo.toml": '[package]\nname = "app"\n',
        "core/Cargo.toml": '[package]\nname = "my-core"\n',
        "+app/src/lib.rs": "",
        "+app/src/cart/item.rs": "",
        "+app/src/tax/mod.rs": "",
        "+app/src/fee.rs": "",
        "+core/src/lib.rs": "",
        "+core/src/fx.rs": "",
        "app/src/item.rs": "",
    },
    "java": {
        "src/test/java/a/CartTest.java": (
            "package a;\nimport b.Tax;\nclass CartTest { Cart c; Tax t; }"
        ),
        "+src/main/java/a/Cart.java": "package a;",
        "+src/main/java/b/Tax.java": "package b;",
        "src/main/java/a/Tax.java": "package a;",
        "src/main/java/c/Cart.java": "package c;",
    },
    "kotlin": {
        "src/a/Main.kt": "package a\nimport b.rounded\nval x = rounded(1)",
        "+src/b/Numbers.kt": "package b\nfun rounded(x: Int) = x",
        "src/b/Other.kt": "package b\nfun other() = 1",
    },
    "c#": {
        "Shop.Tests/CartTests.cs": "using Money;\nnamespace Shop.Tests;\nclass T { Cart c; Fx f; }",
        "+Shop/Cart.cs": "namespace Shop;",
        "+Lib/Fx.cs": "namespace Money {",
        "Other/Fx.cs": "namespace Other;",
    },
    "php": {
        "tests/CartTest.php": "<?php\nnamespace Tests;\nuse App\\Shop\\Cart;\nnew Cart();",
        "+src/Shop/Cart.php": "<?php\nnamespace App\\Shop;",
        "src/Cart.php": "<?php\nnamespace App;",
    },
    "c": {
        "test/a.c": '#include <stdio.h>\n#include "shop/cart.h"\n',
        "+include/shop/cart.h": "",
        "+src/cart.c": "",
        "other/cart.h": "",
    },
    "ruby": {
        "spec/a_spec.rb": "require 'shop/cart'\nrequire_relative 'help'\nLineItem.new",
        "+lib/shop/cart.rb": "",
        "+spec/help.rb": "",
        "+app/models/line_item.rb": "",
    },
}


@pytest.mark.parametrize("case", CASES)
def test_imports_resolve_as_the_toolchain_does(commit, case):
    tree = commit({path.lstrip("+"): text for path, text in CASES[case].items()})
    importer, wanted = next(iter(CASES[case])), [p[1:] for p in CASES[case] if p.startswith("+")]
    assert sorted(index_of(tree).imports(importer)) == sorted(wanted)
    assert [path for path in wanted if importer not in importers(index_of(tree), [path])] == []


PRINTED = {
    "/home/runner/work/shop/shop/src/shop/cart.py": "src/shop/cart.py",
    "D:\\a\\shop\\shop\\src\\shop\\cart.py": "src/shop/cart.py",
    "/__w/shop/shop/src/shop/cart.py:12:3": "src/shop/cart.py",
    "/venv/lib/python3.12/site-packages/shop/cart.py": "src/shop/cart.py",
    "/venv/lib/python3.12/site-packages/other/cart.py": None,
    "/usr/lib/python3.12/setup.py": None,
    "/home/me/elsewhere/cart.py": None,
    "cart.py": "src/shop/cart.py",
    "./tests/test_cart.py::TestCart::test_total[a/b]": "tests/test_cart.py",
    "tests.test_cart.TestCart.test_total": "tests/test_cart.py",
    "test_total (tests.test_cart.TestCart)": "tests/test_cart.py",
    "com.shop.CartTest$Inner.total": "jvm/src/test/java/com/shop/CartTest.java",
    "org.other.CartTest.total": None,
    "com/shop/CartTest.java": "jvm/src/test/java/com/shop/CartTest.java",
    "file:///app/web/src/my%20cart.ts": "web/src/my cart.ts",
    "/app/web/dist/my cart.js": "web/src/my cart.ts",
    "src/my cart.ts > total > adds": "web/src/my cart.ts",
    "/app/web/src/[id]/page.tsx(3,4)": "web/src/[id]/page.tsx",
    "example.com/shop/tax/tax.go": "tax/tax.go",
    "": None,
}


def test_printed_names_map_to_files(commit):
    files = {*filter(None, PRINTED.values()), "setup.py", "archive/shop/cart.py"}
    tree = commit(dict.fromkeys(files, ""))
    assert {printed: resolve_path(tree, printed) for printed in PRINTED} == PRINTED


def test_test_paths():
    tests = "tests/a.json a_test.go a.spec.tsx CartTest.java conftest.py spec/a.rb A.Tests/B.cs"
    others = "latest.py src/contest/a.py Protest.java docs/spec/a.md src/api_spec.py pkg/testing.py"
    assert [path for path in tests.split() if not is_test_path(path)] == []
    assert [path for path in others.split() if is_test_path(path)] == []


def test_related_tests_and_callers(commit):
    tree = commit(
        {
            "tax.py": "def rate():\n    return 1\n",
            "cart.py": "import tax\n\n# rate matters\ndef total():\n    return tax.rate()\n",
            "tests/test_tax.py": "def test_by_subprocess(): ...\n",
            "tests/test_cart.py": "import cart\ndef test_total(): ...\n",
            "tests/conftest.py": "import tax\n",
            "tests/test_other.py": "def test_tax_is_mentioned(): ...\n",
        }
    )
    assert related_tests(tree, ["tax.py"]) == ["tests/test_tax.py", "tests/test_cart.py"]
    assert callers(tree, "rate") == [Location("cart.py", 5, "total")]
