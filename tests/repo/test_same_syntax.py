import pytest

from regreen.evidence import FileChange
from regreen.source.same_syntax import is_same

SAME = [
    ("a.py", "x = { 'a':1,}  # why\n", 'x = {"a": 1}\n'),
    ("a.py", 'def f():\n  """ Hi. \n  There.\n  """\n', 'def f():\n    """Hi.\n    There."""\n'),
    ("a.py", "x = u'a' 'b'\ndel (x, y)\n", 'x = "ab"\ndel x, y\n'),
    ("a.js", "const a = (f('x',1))\n// hi\n", 'const a = f(\n  "x",\n  1,\n);\n'),
    ("a.go", "package a\nfunc F( a int ){g(a)}\n", "package a\n\nfunc F(a int) {\n\tg(a)\n}\n"),
    ("a.rs", "fn f(){g(1,2,);}", "fn f() {\n    g(1, 2);\n}\n"),
    ("a.json", '{"a":[1]}', '{\n  "a": [1]\n}\n'),
    ("a.yml", "a:   [1]\n", "a: [1]\n"),
    ("README.md", "teh\n", "the\n"),
]  # fmt: skip
DIFFERENT = [
    ("a.py", "import a\nimport b\n", "import b\nimport a\n"),
    ("a.py", "import a\n", ""),
    ("a.py", "x = (1,)\n", "x = (1)\n"),
    ("a.py", "x = 1\n", "x = 1.0\n"),
    ("a.py", "x = 'a  b'\n", "x = 'a b'\n"),
    ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    ("a.py", "x = (\n", "x = ()\n"),
    ("a.js", "a = (b + c) * d", "a = b + c * d"),
    ("a.js", "let a = 1", "const a = 1"),
    ("a.js", "a == b", "a === b"),
    ("a.js", "a = [1, , 2]", "a = [1, 2]"),
    ("a.js", "a = `x ${b}`", "a = `x  ${b}`"),
    ("a.js", "a = (b?.c).d", "a = b?.c.d"),
    ("a.go", "//go:build linux\npackage a\n", "package a\n"),
    ("a.rs", "fn f() { let a = (1,); }", "fn f() { let a = (1); }"),
    ("a.json", '{"a": 1}', '{"a": true}'),
    ("a.yml", "a: 'no'\n", "a: no\n"),
    ("tests/golden.json", '{"a":1}', '{"a": 1}'),
    ("page.html", "<a>", "<a> "),
]


@pytest.mark.parametrize(("path", "before", "after"), SAME + DIFFERENT)
def test_only_layout_is_the_same_syntax(path, before, after):
    expected = (path, before, after) in SAME
    assert is_same(FileChange(path, before.encode(), after.encode())) is expected
