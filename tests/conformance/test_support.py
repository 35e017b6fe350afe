from tests.conformance import support


def test_the_manuals_tables_are_the_suites():
    is_current = support.PAGE.read_text(encoding="utf-8") == support.page()
    assert is_current, "Run: python -m tests.conformance.support"
