import pytest

from regreen.ecosystems.language import language_of, languages
from regreen.source.symbols import definitions, find_definitions

# Each: the source, and one definition's qualified name, kind, lines, signature and visibility.
CASES = {
    "a.py": (
        "class Cart:\n    # Sum.\n    @cached\n"
        "    def _total(self,\n               tax):\n        x = 1\n",
        ("Cart._total", "method", (2, 6), "def _total(self, tax)", False),
    ),
    "a.js": (
        "let a = 1; // one\n/** Sum. */\nfunction total(tax) {\n"
        "  const x = 1;\n}\nmodule.exports = { total };\n",
        ("total", "function", (2, 5), "function total(tax)", True),
    ),
    "a.ts": (
        "// far\n\n/** Sum. */\nexport const total = (tax: number) => {\n  const x = 1;\n};\n",
        ("total", "function", (3, 6), "export const total = (tax: number) =>", True),
    ),
    "a.go": (
        "package a\n\n// Total sums.\nfunc (c *Cart) Total(tax int) int {\n\tvar x = 1\n}\n",
        ("Cart.Total", "method", (3, 6), "func (c *Cart) Total(tax int) int", True),
    ),
    "a.rs": (
        "impl<T> Cart<T> {\n    /// Sum.\n    #[inline]\n"
        "    pub fn total(&self) -> u32 {\n        1\n    }\n}\n",
        ("Cart.total", "method", (2, 6), "pub fn total(&self) -> u32", True),
    ),
    "A.java": (
        "public class Cart {\n  /** Sum. */\n  @Override\n"
        "  public int total() {\n    int x = 1;\n  }\n}\n",
        ("Cart.total", "method", (2, 6), "@Override public int total()", True),
    ),
    "A.kt": (
        "class Cart {\n  private fun total(): Int {\n    val x = 1\n  }\n}\n",
        ("Cart.total", "method", (2, 4), "private fun total(): Int", False),
    ),
    "a.c": (
        "/* Sum. */\nstatic int *total(int tax)\n{\n  int x = 1;\n}\n",
        ("total", "function", (1, 5), "static int *total(int tax)", False),
    ),
    "a.cpp": (
        "namespace shop {\nint Cart::total() const {\n  int x = 1;\n}\n}\n",
        ("Cart.total", "method", (2, 4), "int Cart::total() const", True),
    ),
    "A.cs": (
        "namespace Shop;\npublic class Cart {\n  /// Sum.\n"
        "  public int Total() {\n    var x = 1;\n  }\n}\n",
        ("Cart.Total", "method", (3, 6), "public int Total()", True),
    ),
    "a.rb": (
        "class Cart\n  # Sum.\n  def total?(tax)\n    x = 1\n  end\nend\n",
        ("Cart.total?", "method", (2, 5), "def total?(tax)", True),
    ),
    "a.php": (
        "<?php\nclass Cart {\n  /** Sum. */\n"
        "  private function total($tax) {\n    $x = 1;\n  }\n}\n",
        ("Cart.total", "method", (3, 6), "private function total($tax)", False),
    ),
}


def test_every_language_has_a_case():
    assert {language_of(path).grammars for path in CASES} == {each.grammars for each in languages()}


@pytest.mark.parametrize("path", CASES)
def test_a_definition_is_a_whole_unit(path):
    source, expected = CASES[path]
    [found] = find_definitions(path, source, expected[0])
    assert (found.qualified, found.kind, found.lines, found.signature, found.public) == expected
    assert "x" not in [definition.name for definition in definitions(path, source)]


@pytest.mark.parametrize("path", CASES)
def test_crlf_and_a_byte_order_mark_change_nothing(path):
    source = CASES[path][0]
    saved = source.replace("\n", "\r\n").encode("utf-8-sig")
    assert definitions(path, saved) == definitions(path, source)


def test_a_python_definition_ends_before_the_comment_of_the_next():
    source = (
        "class A:\n    def f(self):\n        pass\n\n"
        "    # About g.\n    def g(self):\n        pass\n"
    )
    assert [d.lines for d in definitions("a.py", source)] == [(1, 7), (2, 3), (5, 7)]


def test_a_bare_name_prefers_the_top_level():
    source = "def f(): ...\nclass A:\n    def f(self): ...\n    def g(self): ...\n"
    found = [
        [d.line for d in find_definitions("a.py", source, name)] for name in ("f", "A::f", "g")
    ]
    assert found == [[1], [3], [4]]


@pytest.mark.parametrize(
    "source", [b"\xff\xfe\0", "def (((", "x = " + "[" * 3000 + "]" * 3000, "\ud800"]
)
def test_any_text_is_safe_to_parse(source):
    assert [d.name for d in definitions("a.py", source)] in ([], ["x"])
    assert definitions("Makefile", source) == []


def test_minified_code_is_not_indexed():
    assert definitions("a.js", "var a=1;" * 1000) == []
    assert len(definitions("a.js", "var a=1;\n" * 1000)) == 1000
