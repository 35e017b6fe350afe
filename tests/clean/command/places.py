"""A small table of towns, with two faults that any search must mend."""

TOWNS = [("00501", "Holtsville")] * 7 + [("74103", "Tulsa")] * 7
DIRTY = [*TOWNS, ("00501", "Holtsvile"), ("74103", None)]
CLEAN = [*TOWNS, ("00501", "Holtsville"), ("74103", "Tulsa")]
DEPENDENCY = "{method: dependency, key: [zip], column: city}"


def csv_of(pairs):
    rows = (f"{n},{zip},{city or ''},1.50\n" for n, (zip, city) in enumerate(pairs))
    return "id,zip,city,note\n" + "".join(rows)


def spec(folder, *terms, input="in.csv", output="out.csv", **keys):
    """Write clean.yaml. A place is a table's name, or the keys of its mapping."""
    places = {"input": input, "output": output}
    lines = [
        f"{key}: {{{place if ': ' in place else f'table: {place!r}'}}}"
        for key, place in places.items()
        if place
    ]
    lines += ["quality:", *(f"  - {term}" for term in terms or [DEPENDENCY])]
    lines += [f"{key}: {value}" for key, value in keys.items()]
    return folder.write("clean.yaml", "\n".join(lines).encode())


def mapping(column, values):
    """The spec's keys for replacing values in a column."""
    return {"operators": f"[{{use: map, column: {column}, values: {values}}}]"}


def visible(folder):
    return sorted(path.name for path in folder.path.iterdir() if path.name != ".dq")
