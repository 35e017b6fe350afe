"""The page, as a browser shows it."""

import csv

import pytest

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "'><svg onload=alert(3)>",
    "{{ 7*7 }} &amp;",
]


def run_days(folder, *days, options=()):
    """Each day is the cells of the column `v`."""
    for number, cells in enumerate(days, 1):
        folder.write("t.csv", "v\n" + "\n".join(map(str, cells)) + "\n")
        folder.dq("run", "--now", f"2026-01-{number:02}", *options, exit=None)


def names(tab):
    return tab.locator(".entry:not([hidden]) .name b").all_text_contents()


def chart(tab, metric):
    return tab.locator(f".chart:has(figcaption span:text-is('{metric}'))")


@pytest.fixture
def mixed(folder):
    folder.tasks(
        good="table: t.csv, column: v, method: complete",
        mild="table: t.csv, column: v, method: unique | alert: warning, execution: {tag: raw}",
        grave="table: t.csv, column: v, method: range, range: [0, 1]",
        broken="table: t.csv, column: absent, method: complete",
    )
    run_days(folder, [0, 1], [2, 2])
    return folder.dq("report", "--html", "page.html")


def test_the_gravest_come_first(mixed, view):
    tab = view()
    assert tab.text_content("h1") == "1 not measured, 1 failed, 1 warned"
    assert mixed.out == "1 not measured, 1 failed, 1 warned. Wrote page.html.\n"
    assert names(tab) == ["broken", "grave", "mild", "good"]
    assert "toohigh is 2, expected 0" in tab.text_content("[data-status=fail] summary")
    assert tab.locator(".timeline title").all_text_contents() == [
        "2026-01-01: 1 not measured, 3 passed",
        "2026-01-02: 1 not measured, 1 failed, 1 warned, 1 passed",
    ]


def test_filters_narrow_the_tests(mixed, view):
    tab = view()
    tab.fill("#words", "T.CSV toohigh")
    assert names(tab) == ["grave"]
    assert tab.text_content("#shown") == "1 of 4"
    tab.fill("#words", "")
    tab.click(".tallies .warn")
    tab.click(".tallies .pass")
    assert names(tab) == ["mild", "good"]
    tab.select_option("#tag", "raw")
    assert names(tab) == ["mild"]
    tab.click("#collapse")
    tab.click("#expand")
    assert tab.locator(".entry:not([hidden])[open]").count() == 1


def test_it_reads_without_scripts(mixed, view):
    tab = view(java_script_enabled=False)
    assert not tab.is_visible("#words")
    tab.click("[data-status=fail] summary")
    assert chart(tab, "toohigh").is_visible()


def test_it_is_light_or_dark_and_fits_a_phone(mixed, view):
    def brightness(tab):
        return int(
            tab.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]
        )

    assert brightness(view(color_scheme="light")) > 200
    tab = view(color_scheme="dark", viewport={"width": 360, "height": 700})
    assert brightness(tab) < 50
    tab.click("#theme")
    assert brightness(tab) > 200
    tab.click("#expand")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_a_chart_shows_each_run_against_its_own_bound(folder, view):
    for day, (value, limit) in enumerate([(10, 20), (30, 20), (30, 40)], 1):
        folder.tasks(
            A=f"table: t.csv, column: v, method: amount | expect: {{max: {{at_most: {limit}}}}}"
        )
        folder.write("t.csv", f"v\n{value}\n")
        folder.dq("run", "--now", f"2026-01-0{day}", "--html", "page.html", exit=None)
    tab = view()
    figure = chart(tab, "max")
    assert figure.locator("small").text_content() == "expected at most 40"

    def is_forbidden(dot):
        return figure.locator(dot).evaluate("""dot => dot.parentNode.querySelector('.area')
            .isPointInFill(new DOMPoint(dot.cx.baseVal.value, dot.cy.baseVal.value))""")

    assert is_forbidden("circle.fail")
    assert not is_forbidden("circle.pass")
    figure.locator("svg").hover(position={"x": 50, "y": 50})
    assert figure.locator("figcaption").text_content() == "max102026-01-01 00:00 UTC"
    tab.hover("h1")
    assert figure.locator("b").text_content() == "30"


def test_distributions_show_shares_and_the_run_before(folder, view):
    folder.tasks(A="table: t.csv, column: v, method: amount")
    run_days(folder, [1, 1, 2, 2], [1, 1, 1, 2])
    folder.dq("history", "A", "--html", "page.html")
    tab = view()
    assert tab.locator(".bars tr").all_inner_texts() == ["1\t\n\t3\t75.0%", "2\t\n\t1\t25.0%"]
    assert tab.locator(".bars path").first.get_attribute("d").startswith("M67 ")
    assert tab.locator(".boxes g").count() == 2


def test_data_stays_text(folder, view):
    column = "<i>c</i>"
    with (folder.path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[column], *([cell] for cell in [*HOSTILE, "a\u202eb"])])
    folder.tasks(
        A=f"table: t.csv, column: '{column}', method: code, values: [x], by: ['{column}']",
        B=f"table: t.csv, column: '{column}', method: text",
    )
    for day, name in enumerate(HOSTILE, 1):
        options = ["--batch", name, "--tag", HOSTILE[1], "--now", f"2026-01-0{day}"]
        folder.dq("run", *options, "--html", "page.html", exit=1)
    tab = view()
    tab.click("#expand")
    chart(tab, "invalid").first.locator("svg").hover(position={"x": 300, "y": 50})
    text = tab.text_content("main")
    assert all(cell in text for cell in [*HOSTILE, column, "a\\u202eb"])
    assert HOSTILE[-1] in chart(tab, "invalid").first.text_content()
    assert tab.locator("img, [onload], [onerror], main script").count() == 0


def test_the_browser_is_told_to_run_nothing_else(mixed, folder, view):
    planted = folder.read("page.html").replace("<main>", "<main><script>window.ran = 1</script>")
    folder.write("page.html", planted.encode())
    tab = view()
    assert tab.evaluate("window.ran") is None
    assert "Content Security Policy" in tab.mishaps.pop()


def test_agreements_are_shown_as_they_stood(folder, view):
    folder.tasks(
        "comparisons: [{testId: A, tags: [raw, done], expect: {count: equal, nulls: equal}}]",
        A="table: t.csv, column: v, method: complete",
        B="table: t.csv, column: v, method: unique",
    )
    run_days(folder, [1, 2, 3, 4], options=["--tag", "raw"])
    run_days(folder, [1, 2, 3], options=["--tag", "done"])
    folder.dq("report", "--html", "report.html")
    folder.dq("compare", "raw", "done", "--now", "2026-01-01", "--html", "page.html", exit=1)
    for tab in (view("report.html"), view()):
        assert tab.text_content("h1") == "1 failed"
        first = tab.locator(".group tbody tr").first.text_content()
        assert first.split() == ["failA", "count", "4", "3", "-1", "(25%)", "equal"]
    assert "Side by side" in tab.text_content("main")


def test_a_cleaning_shows_its_repairs(folder, view):
    towns = ["1,Leeds,Ann"] * 9 + ["1,Lee<s,Ann"] + ["2,York,Zelda"] * 9 + ["2,York,Zelxa"]
    folder.write("t.csv", "\n".join(["zip,town,who", *towns, ""]))
    folder.write(
        "clean.yaml",
        """
        input: {table: t.csv}
        output: {table: out.csv}
        quality:
          - {method: dependency, key: [zip], column: town}
          - {method: dependency, key: [zip], column: who, mask: true}
        """,
    )
    folder.dq("clean", "--html", "page.html")
    tab = view()
    assert tab.locator(".totals dd").all_text_contents()[:2] == ["20", "2"]
    assert "town Lee<s Leeds 1" in tab.text_content("main")
    assert "Zel" not in folder.read("page.html")
    folder.dq("report", "--html", "page.html")
    assert "changed 2" in view().text_content("main")
