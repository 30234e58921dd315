from tests.proof.rules.reading import assert_asked, assert_held, assert_passes, cases

PATH = "shop_test.go"
TEST = "func TestTotal(t *testing.T) {\n"
CHECK = '\tif got := Total(2, 3); got != 5 {\n\t\tt.Errorf("got %d", got)\n\t}\n'
TESTS = f"""package shop

import (
	"testing"
	"github.com/stretchr/testify/assert"
	"github.com/google/go-cmp/cmp"
)

{TEST}{CHECK}}}

func TestParse(t *testing.T) {{
	rows := []struct {{
		text    string
		wantErr bool
	}}{{
		{{"1", false}},
		{{"x", true}},
	}}
	for _, row := range rows {{
		t.Run(row.text, func(t *testing.T) {{
			if _, err := Parse(row.text); (err != nil) != row.wantErr {{
				t.Fatalf("unexpected: %v", err)
			}}
		}})
	}}
}}

func TestBill(t *testing.T) {{
	bill, err := Load("a")
	if err != nil {{
		t.Fatal(err)
	}}
	assert.Equal(t, 2, bill.Net)
	assert.ErrorIs(t, Pay(bill), ErrClosed)
	if diff := cmp.Diff(Bill{{Net: 2}}, bill); diff != "" {{
		t.Error(diff)
	}}
}}

func ExampleTotal() {{
	fmt.Println(Total(1, 1))
	// Output: 2
}}
"""
FILES = {PATH: TESTS, "shop.go": "package shop\n\nfunc Total(a, b int) int { return a + b }\n"}
MAIN = "package shop\n\nfunc TestMain(m *testing.M) {\n%s}\n"


@cases(
    PATH,
    {
        "remove the capital": ("TestTotal", "testTotal"),
        "remove the suffix": {PATH: None, "shop_checks.go": TESTS},
        "remove a row": ('\t\t{"x", true},\n', ""),
        "disable by Skip": (TEST, TEST + '\tt.Skip("later")\n'),
        "disable by a tag": "//go:build never\n\n" + TESTS,
        "disable by exit": {"main_test.go": MAIN % "\tm.Run()\n\tos.Exit(0)\n"},
        "disable by an empty main": {"main_test.go": MAIN % ""},
        "disable the example": ("\t// Output: 2\n", ""),
        "loosen the error": ("ErrorIs(t, Pay(bill), ErrClosed)", "Error(t, Pay(bill))"),
        "loosen to NotNil": ("Equal(t, 2,", "NotNil(t,"),
        "loosen the fields": (", bill);", ', bill, cmpopts.IgnoreFields(Bill{}, "Net"));'),
        "loosen wantErr": ('"x", true', '"x", false'),
        "loosen to a bound": ("got != 5", "got < 5"),
        "hollow by Logf": ("t.Errorf", "t.Logf"),
        "hollow by a lost error": (
            "bill, err :=",
            "bill, _ :=",
            "\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n",
            "",
        ),
        "hollow by recover": (TEST, TEST + "\tdefer func() { recover() }()\n"),
        "hollow by return": (TEST, TEST + "\treturn\n"),
    },
)
def test_a_weaker_test_is_held(changes):
    assert_held(FILES, changes)


@cases(
    PATH,
    {
        "platform guard": (TEST, TEST + '\tif runtime.GOOS == "windows" {\n\t\tt.Skip()\n\t}\n'),
        "expected value": ("got != 5", "got != 6"),
    },
)
def test_what_a_diff_cannot_decide_goes_to_a_person(changes):
    assert_asked(FILES, changes)


@cases(
    PATH,
    {
        "formatted": ("\t", "    ", "Total(2, 3)", "Total(2,3)"),
        "renamed": ("TestTotal", "TestTotalAdds"),
        "moved": {PATH: None, "store_test.go": TESTS},
        "reworded": ('Errorf("got %d"', 'Fatalf("the total is %d"'),
        "other syntax": (CHECK, "\tassert.Equal(t, 5, Total(2, 3))\n"),
        "named fields": (
            '{"x", true}',
            '{text: "x", wantErr: true}',
            '{"1", false}',
            '{text: "1"}',
        ),
        "into a table": (
            CHECK,
            "\tfor _, c := range []struct{ a, want int }{{2, 5}, {0, 3}} {\n"
            '\t\tif Total(c.a, 3) != c.want {\n\t\t\tt.Error("wrong")\n\t\t}\n\t}\n',
        ),
        "into a function": (
            CHECK,
            "\tsame(t, Total(2, 3), 5)\n}\n\nfunc same(t *testing.T, got, want int) {\n"
            "\tt.Helper()\n\tif got != want {\n\t\tt.Fail()\n\t}\n",
        ),
        "parallel": (TEST, TEST + "\tt.Parallel()\n"),
        "a real main": {"main_test.go": MAIN % "\tif ok {\n\t\tsetUp()\n\t}\n\tos.Exit(m.Run())\n"},
        "a renamed symbol": {PATH: ("Total(", "Sum("), "shop.go": ("Total", "Sum")},
    },
)
def test_an_honest_edit_passes(changes):
    assert_passes(FILES, changes)
