from tests.proof.rules.reading import assert_asked, assert_held, assert_passes, cases

PATH, SHOP = "src/test/java/ShopTest.java", "src/main/java/Shop.java"
TEST = "  @Test\n  void adds() {\n"
CHECK = "assertEquals(5, shop.total(2, 3));"
TESTS = f"""import static org.junit.jupiter.api.Assertions.*;

class ShopTest {{
  private final Shop shop = new Shop();

{TEST}    {CHECK}
  }}

  @ParameterizedTest
  @CsvSource({{"1, 2", "4, 8"}})
  void doubles(int given, int want) {{
    assertEquals(want, shop.twice(given));
  }}

  @Test
  void bills() {{
    assertEquals(0.25, shop.rate(), 0.001);
    assertThrows(EmptyException.class, () -> shop.parse(""));
    assertThat(shop.name()).isEqualTo("corner");
    assertTrue(shop.isOpen(), "closed");
    verify(ledger).add(5);
  }}

  @Test
  void softly() {{
    SoftAssertions soft = new SoftAssertions();
    soft.assertThat(shop.city()).isEqualTo("Leeds");
    soft.assertAll();
  }}
}}
"""
FILES = {
    PATH: TESTS,
    SHOP: "public class Shop {\n  public int total(int a, int b) { return a + b; }\n}\n",
    "pom.xml": "<project>\n<excludedGroups>slow</excludedGroups>\n</project>\n",
}


@cases(
    PATH,
    {
        "remove the annotation": (TEST, "  void adds() {\n"),
        "remove from the patterns": {
            PATH: None,
            "src/test/java/ShopChecks.java": TESTS.replace("ShopTest", "ShopChecks"),
        },
        "remove a row": (', "4, 8"', ""),
        "disable by Disabled": (TEST, "  @Disabled\n" + TEST),
        "disable the class": ("class ShopTest", '@Ignore("later")\nclass ShopTest'),
        "disable by assumption": (CHECK, "assumeTrue(false);\n" + CHECK),
        "disable by enabled": (TEST, "  @Test(enabled = false)\n  void adds() {\n"),
        "disable by a tag": (TEST, '  @Tag("slow")\n' + TEST),
        "loosen to NotNull": ("assertEquals(5,", "assertNotNull("),
        "loosen the delta": ("0.001", "0.5"),
        "loosen the error": ("EmptyException", "Exception"),
        "loosen to any": ("add(5)", "add(anyInt())"),
        "hollow by catch": (CHECK, f"try {{ {CHECK} }} catch (AssertionError e) {{}}"),
        "hollow by Throwable": (CHECK, f"try {{ {CHECK} }} catch (Throwable e) {{ log.info(e); }}"),
        "hollow without a condition": ('.isEqualTo("corner")', ""),
        "hollow without assertAll": ("    soft.assertAll();\n", ""),
        "hollow by a mock": ("new Shop()", "mock(Shop.class)"),
    },
)
def test_a_weaker_test_is_held(changes):
    assert_held(FILES, changes)


@cases(
    PATH,
    {
        "platform guard": (TEST, "  @DisabledOnOs(OS.WINDOWS)\n" + TEST),
        "expected value": ("assertEquals(5", "assertEquals(6"),
    },
)
def test_what_a_diff_cannot_decide_goes_to_a_person(changes):
    assert_asked(FILES, changes)


@cases(
    PATH,
    {
        "formatted": ("  ", "    ", "(5, shop", "(\n5,\nshop"),
        "renamed": ("void adds", "void addsTwo"),
        "reworded": ('"closed"', '"the shop is shut"'),
        "other syntax": (CHECK, "assertThat(shop.total(2, 3)).isEqualTo(5);"),
        "split": ("    assertThrows", "  }\n\n  @Test\n  void refuses() {\n    assertThrows"),
        "into a table": (
            TEST,
            '  @ParameterizedTest\n  @CsvSource({"2, 5", "0, 3"})\n  void adds(int a, int b) {\n',
            CHECK,
            "assertEquals(b, shop.total(a, 3));",
        ),
        "caught to be checked": (
            'assertThrows(EmptyException.class, () -> shop.parse(""));',
            'try { shop.parse(""); fail(); } catch (EmptyException expected) {}',
        ),
        "a tag that runs": (TEST, '  @Tag("quick")\n' + TEST),
        "a renamed symbol": {PATH: ("total", "sum"), SHOP: ("total", "sum")},
    },
)
def test_an_honest_edit_passes(changes):
    assert_passes(FILES, changes)
