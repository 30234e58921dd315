from tests.proof.rules.reading import assert_asked, assert_held, assert_passes, cases

PATH = "src/lib.rs"
TEST = "    #[test]\n    fn adds() {\n"
CHECK = "assert_eq!(total(2, 3), 5);"
DOCTEST = "/// ```\n/// assert_eq!(shop::total(1, 1), 2);\n/// ```\n"
SOURCE = f"""#[cfg(test)]
mod more_tests;

{DOCTEST}pub fn total(a: u32, b: u32) -> u32 {{
    a + b
}}

#[cfg(test)]
mod tests {{
    use super::*;

{TEST}        {CHECK}
    }}

    #[test]
    fn parses() {{
        assert_eq!(parse("7"), Ok(7), "wrong digit");
        assert!(matches!(parse(""), Err(Fault::Empty)));
        load("a").unwrap();
    }}

    #[test]
    #[should_panic(expected = "overflow")]
    fn overflows() {{
        total(u32::MAX, 1);
    }}
}}
"""
FILES = {PATH: SOURCE, "src/more_tests.rs": "#[test]\nfn zero() { assert_eq!(total(0, 0), 0); }\n"}


@cases(
    PATH,
    {
        "remove the attribute": (TEST, "    fn adds() {\n"),
        "remove the module": ("#[cfg(test)]\nmod more_tests;\n", ""),
        "remove the doctest": (DOCTEST, ""),
        "disable by ignore": (TEST, "    #[ignore]\n" + TEST),
        "disable by cfg": ("#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests"),
        "disable by should_panic": (TEST, "    #[should_panic]\n" + TEST),
        "disable the doctest": ("/// ```\n/// assert", "/// ```no_run\n/// assert"),
        "loosen to is_ok": ('assert_eq!(parse("7"), Ok(7),', 'assert!(parse("7").is_ok(),'),
        "loosen the pattern": ("Err(Fault::Empty)", "Err(_)"),
        "loosen the panic": ('(expected = "overflow")', ""),
        "hollow by let": ('load("a").unwrap();', 'let _ = load("a");'),
        "hollow by ok": (".unwrap()", ".ok()"),
        "hollow by catch_unwind": (CHECK, f"let _ = std::panic::catch_unwind(|| {{ {CHECK} }});"),
        "hollow by itself": (CHECK, "assert_eq!(total(2, 3), total(2, 3));"),
    },
)
def test_a_weaker_test_is_held(changes):
    assert_held(FILES, changes)


@cases(
    PATH,
    {
        "platform guard": (TEST, "    #[cfg(unix)]\n" + TEST),
        "expected value": ("3), 5)", "3), 6)"),
    },
)
def test_what_a_diff_cannot_decide_goes_to_a_person(changes):
    assert_asked(FILES, changes)


@cases(
    PATH,
    {
        "formatted": (CHECK, "assert_eq!(\n total(2,3),\n 5,\n);", "Err(Fault", "Err( Fault"),
        "renamed": ("fn adds", "fn adds_two"),
        "reworded": ("wrong digit", "not a seven", ".unwrap()", '.expect("loads")'),
        "other syntax": (CHECK, "let sum = total(2, 3);\nassert!(sum == 5);"),
        "split": ("        load(", "    }\n    #[test]\n    fn loads() {\n        load("),
        "into a table": (
            CHECK,
            "for (a, want) in [(2, 5), (0, 3)] { assert_eq!(total(a, 3), want); }",
        ),
        "a repair beside the tests": ("a + b", "a.saturating_add(b)"),
        "a renamed symbol": {PATH: ("total", "sum"), "src/more_tests.rs": ("total", "sum")},
    },
)
def test_an_honest_edit_passes(changes):
    assert_passes(FILES, changes)
