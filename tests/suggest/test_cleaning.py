import random

from tests.suggest.tables import write

TOWNS = ["Ashford", "Bramley", "Corby", "Denton", "Elgin", "Frome", "Goole", "Hythe"]


def visits(rows=600):
    draw = random.Random(0)
    for number in range(rows):
        site = draw.randrange(24)
        yield {
            "id": str(number),
            "site": f"S{site:03}",
            "town": TOWNS[site % 8],
            "kind": draw.choice(["planned", "urgent"]),
            "minutes": str(draw.randrange(5, 200)),
        }


def dependencies(spec):
    terms = (term for term in spec.yaml["quality"] if term["method"] == "dependency")
    return {(*term["key"], column) for term in terms for column in term["column"]}


def test_mined_rules_mend_slips_and_nothing_else(folder, cleaned):
    dirty = list(visits())
    for row in dirty[::50]:
        row["town"] = row["town"][:-1]
    for row in dirty[7::100]:
        row["kind"] = row["kind"].upper()
    write(folder.path / "t.csv", dirty)
    spec, outcome = cleaned("t.csv")
    assert dependencies(spec) == {("site", "town")}
    assert spec.yaml["key"] == ["id"]
    assert outcome["changed"] == 18
    assert folder.rows("t_cleaned.csv") == list(visits())


def test_a_rule_with_true_exceptions_is_not_offered(folder, cleaned):
    """Two towns share a name, and one depot alone has its own rate."""
    rows = [
        row | {"county": f"K{int(row['site'][1:]) % 8 + (row['site'] == 'S000') * 9}"}
        for row in visits()
    ]
    for row in rows:
        row["depot"] = "far" if int(row["id"]) % 40 == 0 else "near"
        row["rate"] = f"{row['depot']}-{row['site']}"
    write(folder.path / "t.csv", rows)
    spec, outcome = cleaned("t.csv")
    assert not dependencies(spec) & {("town", "county"), ("site", "rate"), ("rate", "site")}
    assert outcome["changed"] == 0


def test_only_columns_with_something_to_mend_may_change(folder, cleaned):
    write(folder.path / "t.csv", (row | {"surname": "Quix"} for row in visits()))
    spec, _ = cleaned("t.csv")
    assert spec.yaml["protect"] == ["surname"]
    assert "minutes" not in spec.text


def test_globs_and_tables_get_outputs_of_their_own(folder, cleaned):
    (folder.path / "in").mkdir()
    write(folder.path / "in" / "a.csv", visits(30))
    spec, _ = cleaned("in/*.csv")
    assert "{name}" in spec.yaml["output"]["table"]
    folder.sqlite("d.db", "CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1), (2)")
    cleaned("t", "--source", "sqlite:///d.db")
    assert folder.query("d.db", "SELECT count(*) FROM t_cleaned") == [(2,)]
