"""A table as people save it gives the clean file's values, or an error that names the cause."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from streambandit.evaluation import Table
from streambandit_connectors.tables import read_columns

ARMS = ("São Paulo", "東京", "$b [bold]")
VALUES = np.random.default_rng(0).uniform(-50, 3000, (14, 3)).round(1)
DAYS = [f"2024-03-{day:02}" for day in range(1, 15)]


def text(separator=",", number=str, label=None, labels=DAYS):
    rows = [list(ARMS), *([number(value) for value in row] for row in VALUES.tolist())]
    if label is not None:
        rows = [[str(first), *row] for first, row in zip([label, *labels], rows, strict=True)]
    return "".join(separator.join(row) + "\n" for row in rows)


def long_rows(times=DAYS, arms=ARMS):
    return [
        f"{time},{arm},{value}\n"
        for time, row in zip(times, VALUES.tolist(), strict=True)
        for arm, value in zip(arms, row, strict=True)
    ]


def european(value, thousands=""):
    return f"{value:_}".replace(".", ",").replace("_", thousands)


def insert(content, line, extra):
    lines = content.splitlines(keepends=True)
    return "".join([*lines[:line], extra, *lines[line:]])


@pytest.fixture
def read(tmp_path):
    def read(content, decimal=None, header_line=None, **options):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Table.of(read_columns(path, decimal=decimal, header_line=header_line), **options)

    return read


DATED = text(label="date")
SAME_TABLE = {
    "clean": text(),
    "gzip": gzip.compress(text().encode()),
    "byte-order mark and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "tabs": text("\t"),
    "spaces after commas": text(", "),
    "quoted": text(number=lambda value: f'"{value}"'),
    "exponents": text(number=lambda value: f"{value:E}"),
    "typographic minus": text().replace("-", "−"),
    "decimal commas": text(";", european),
    "quoted decimal commas": text(",", lambda value: f'"{european(value)}"'),
    "thousands points": text(";", lambda value: european(value, ".")),
    "thousands spaces": text(";", lambda value: european(value, "\u202f")),
    "thousands commas": text(number=lambda value: f'"{value:,}"'),
    "title": "Latency, March\n\n" + text(),
    "padded title and details": 'Say "hi,,,\nRows,14,,\n,,,\n' + DATED,
    "groups above the names": ",Cloud,Cloud,Cloud\n" + DATED,
    "separator line": "sep=;\n" + text(";"),
    "NumPy header": "# " + text(),
    "units": insert(DATED, 1, ",(ms),(ms),(ms)\n"),
    "blank rows": insert(text(), 4, "\n,,\n  \n") + ",,\n\n",
    "trailing separators": text().replace("\n", ",\n"),
    "totals": DATED + "Total,1,2,3\nAverage,1,2,3\n",
    "unnamed index": text(label="", labels=range(14)),
    "counter": text(label="muestra", labels=range(7, 21)),
    "unix time": text(label="when", labels=range(1_700_000_000, 1_700_000_070, 5)),
    "seconds": text(label="Time (s)", labels=np.arange(14) / 4),
    "short clock name": text(label="t", labels=np.arange(14) / 4),
    "hour of the day": text(label="hour", labels=[*range(12), 0, 1]),
    "dotted dates": text(";", european, "Datum", [f"{day}.3.2024" for day in range(1, 15)]),
    "remarks": text(label="remarks", labels=["fine"] * 14),
    "newest first": DATED.splitlines(True)[0] + "".join(DATED.splitlines(True)[:0:-1]),
    "long": "time,arm,value\n" + "".join(long_rows()),
    "long, other names": "wann,wer,ms\n" + "".join(long_rows()),
    "long, out of order": "time,site,ms\n" + "".join(long_rows()[21:] + long_rows()[:21]),
    "long, local dates": "day,site,ms\n" + "".join(long_rows([f"{d}/3/24" for d in range(1, 15)])),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_each_form_gives_the_clean_table(read, content):
    table = read(content)
    assert table.arms == ARMS
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.empty_cells == 0


REFUSED = [
    ("", "the file is empty"),
    ('"a\n(ms)",b\n1,2\n3,1\n', "name runs over into line 2"),
    ("a,b\n", "no rows of numbers"),
    ("a,a\n1,2\n3,1\n", "two columns are named 'a'"),
    (text().encode("utf-16"), "line 1 is not UTF-8"),
    ((text() + "1,2,3\n" * 300).encode() + b"1,2,\xe9\n", "line 316 is not UTF-8"),
    (gzip.compress(text().encode())[:-9], "damaged gzip"),
    (insert(text(), 3, "\n1,timeout,3\n"), "line 5, column '東京': 'timeout'"),
    (insert(text(), 1, "down,down,down\n"), "line 2, column 'São Paulo': 'down'"),
    (insert(text(), 3, "1,inf,3\n"), "line 4, column '東京': 'inf' is not a finite"),
    (insert(text(";"), 3, "1;2,5;3\n"), "line 4, column '東京': '2,5'"),
    (insert(text(), 3, "1,2,3,4\n"), "line 4 has more cells"),
    (insert(text(), 3, '1,2"5,3\n'), "line 4"),
    (text() + "1,2", "line 16 has 2 of the header's 3 cells"),
    (text(number=lambda value: f"{value} ms"), "line 2, column 'São Paulo'.* ms'"),
    (text(",", european), "no line that names all 6 columns"),
    (text() + ",".join(map(str, VALUES.sum(axis=0))), "line 16 holds the columns' totals"),
    ("a;b\n1.250;980\n870;1.100\n", "'1.250' could mark decimals or thousands"),
    ('a,b\n"1,250",980\n870,"1,100"\n', "'1,250' could mark decimals or thousands"),
    ("2.4,5.0\n31,40\n28,44\n", "--header-line"),
    (text(label="uptime", labels=np.arange(14) * 2.5), "'uptime' keeps rising"),
    ("time,arm,value\n" + "".join(long_rows() + long_rows()[:1]), "line 44 .* a second value"),
    ("time,arm,ms,kb\n" + "".join(long_rows()).replace("\n", ",7\n"), "--long TIME,ARM,VALUE"),
    ("arm,probability,loss\n1,0.5,3\n2,0.5,4\n", "streambandit evaluate"),
    ("time,channel,rssi\n0.1,11,-70\n0.2,12,-60\n0.3,11,-72\n", "one arm to a row"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_doubtful_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


def test_options_settle_what_the_file_leaves_open(read):
    assert read("a;b\n1.250;980\n", decimal=",").values.tolist() == [[1250, 980]]
    assert read("a;b\n1.250;980\n", decimal=".").values.tolist() == [[1.25, 980]]
    assert read("2.4,5.0\n31,40\n", header_line=1).arms == ("2.4", "5.0")
    assert read("2.4,5.0\n31,40\n", header_line=0).values.tolist() == [[2.4, 5], [31, 40]]
    rising = text(label="uptime", labels=np.arange(14) * 2.5)
    assert read(rising, ignore=["uptime"]).arms == ARMS
    assert read(rising, arms=["東京", "uptime"]).arms == ("東京", "uptime")
    with pytest.raises(ValueError, match="did you mean 'uptime'"):
        read(rising, ignore=["uptim"])


@pytest.mark.parametrize("header", ["0,1,2", "time,11,15", ",0,1", "t,id,no", "a,5,b"])
def test_arms_may_be_named_by_numbers_or_short_words(read, header):
    table = read(f"{header}\n7,3,9\n2,8,4\n5,1,6\n")
    assert table.arms == tuple(name for name in header.split(",") if name not in ("", "time"))
    assert len(table.values) == 3


def test_a_long_table_of_numbered_arms_is_not_read_as_wide(read):
    rows = sorted(long_rows(np.arange(14) / 2, (9, 10, 11)), key=lambda row: row.split(",")[1])
    table = read("clock,antenna,power,remarks\n" + "".join(rows).replace("\n", ",ok\n"))
    assert table.arms == ("9", "10", "11")
    np.testing.assert_array_equal(table.values, VALUES)


def test_a_missing_row_of_a_long_table_is_an_empty_cell(read):
    table = read("time,arm,value\n" + "".join(long_rows()[:-1]), empty=-1)
    assert (table.empty_cells, table.values[-1, -1]) == (1, -1)


def test_a_round_in_which_no_arm_answered_is_kept(read):
    table = read("a,b\n1,n/a\n,\n\n3,4\n,\n", empty=9)
    assert table.values.tolist() == [[1, 9], [9, 9], [3, 4]]
    assert table.empty_cells == 3


def test_truth_values_are_ones_and_zeros(read):
    assert read("a,b\nTRUE,false\nFalse,True\n").values.tolist() == [[1, 0], [0, 1]]


@settings(max_examples=40)
@given(
    arrays(float, (3, 2), elements=st.floats(-1e8, 1e8)),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
)
def test_any_numbers_survive_saving(tmp_path_factory, values, marks):
    separator, decimal = marks
    rows = [separator.join(repr(v).replace(".", decimal) for v in row) for row in values.tolist()]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("\n".join([f"a{separator}b", *rows]))
    np.testing.assert_array_equal(read_columns(path).numbers(["a", "b"]), values)
