"""Reads files of counters with strict parsers that are not ours.

  counter_files.py compare OURS THEIRS   every row of theirs is in ours
  counter_files.py odd FILE              it has the values of the Meter "Odd"
"""
import csv
import json
import re
import sys
from typing import NoReturn

Table = set[tuple[str, ...]]


def refuse(constant: str) -> NoReturn:
    sys.exit(f"{constant} is not JSON")


def rows(path: str) -> Table:
    """All of each row but its time. Values are text that is the same for equal doubles."""
    with open(path, encoding="utf-8", newline="") as file:
        if path.endswith(".csv"):
            header, *table = csv.reader(file, strict=True)
            assert header == ["Timestamp", "Provider", "Counter Name", "Counter Type", "Mean/Increment"]
            return {(provider, name, kind, repr(float(value) + 0)) for _, provider, name, kind, value in table}
        keys = ["provider", "name", "tags", "meterTags", "instrumentTags", "counterType"]
        events = json.load(file, parse_constant=refuse)["Events"]
        return {(*(event[key] for key in keys), repr(float(event["value"]) + 0)) for event in events}


def without_units(table: Table) -> Table:
    return {(provider, re.sub(r" \([^)]*\)", "", name), *rest) for provider, name, *rest in table}


def compare(ours: str, theirs: str) -> None:
    expected, got = rows(theirs), rows(ours)
    # dotnet-counters overlooks the units of Meters before .NET 8.
    if re.search(r"Meters[67]\.", theirs):
        expected, got = without_units(expected), without_units(got)
    assert len(expected) > 1 and expected <= got, (theirs, len(expected), sorted(expected - got))


def odd(path: str) -> None:
    tag = 'http.route=a,b "c" \\d\ne=\u00e9\U0001f600'
    plain = {"nan": "nan", "high": "inf", "low": "-inf", "tiny": "-1.25e-300"}
    expected: Table
    if path.endswith(".csv"):
        expected = {("Odd", name, "Metric", value) for name, value in plain.items()}
        expected.add(("Odd", f"'=sum(1,2)[{tag}\\x1b[31m;pid=mine]", "Metric", "0.1"))
    else:
        expected = {("Odd", name, "", "", "", "Metric", value) for name, value in plain.items()}
        expected.add(("Odd", "=sum(1,2)", f"{tag}\x1b[31m,pid=mine", "", "", "Metric", "0.1"))
    assert rows(path) == expected, rows(path)


if sys.argv[1] == "compare":
    compare(sys.argv[2], sys.argv[3])
else:
    odd(sys.argv[2])
