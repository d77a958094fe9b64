"""OPENROWSET(BULK ...) over delimited text."""

import csv
import gzip
import io
import json
import random

import pytest
from file_harness import Files, bulk

HEADER = "HEADER_ROW = TRUE"
CLEAN = [[1, "Zoë", 1.5], [2, "b, c", None]]


@pytest.fixture(scope="module")
def files(server):
    return Files(server, "text")


def query(files, contents, options="", columns=""):
    files.write("a.csv", contents)
    return f"SELECT * FROM {bulk('a.csv', 'CSV', options, columns)} ORDER BY 1"


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        ('id,name,x\n1,Zoë,1.5\n2,"b, c",\n', HEADER + ", PARSER_VERSION = '2.0'"),
        ('\ufeffID, Name ,X\r\n\r\n1,Zoë, 1.5\r\n,,\r\n2, "b, c" ,', HEADER),
        ("id;name;x\r1;Zoë;1.5\r2;b, c;\r", HEADER),
        ("Sales\n\nid\tname\tx\n1\tZoë\t1.5\n2\tb, c\t\n", HEADER),
        ("sep=|\n1|Zoë|1.5\n2|b, c|\n", ""),
        ('a title\nid,name,x\n1,Zoë,1.5\n2,"b, c",\n', "FIRSTROW = 3"),
        ('skip,this,line\nx,name,id\n1.5,Zoë,1\n,"b, c",2\n', HEADER + ", FIRSTROW = 2"),
        ("1||Zoë||1.5|\n2||b, c|||\n", "FIELDTERMINATOR = '||', ROWTERMINATOR = '|\\n'"),
        ("1,Zoë,1.5\n2,b\\, c,\n", "ESCAPECHAR = '\\\\', ROWTERMINATOR = '0x0a'"),
        ("1,'Zoë',1.5\n2,'b, c',\n", "FIELDQUOTE = ''''"),
        (gzip.compress('1,Zoë,1.5\n2,"b, c",\n'.encode()), "DATA_COMPRESSION = 'GZIP'"),
        ('1,Zoë,1.5\n2,"b, c",\n'.encode("utf-16"), "DATAFILETYPE = 'widechar'"),
        ('1,Zoë,1.5\n2,"b, c",\n'.encode("cp1252"), "CODEPAGE = 'ACP', MAXERRORS = 0"),
        ('1,Zoë,1.5\n2,"b, c",\n'.encode("cp850"), "CODEPAGE = '850'"),
    ],
    ids=range(14),
)
def test_a_file_however_saved_gives_the_clean_result(files, contents, options):
    assert files.rows(query(files, contents, options, "id int, name nvarchar(9), x float")) == CLEAN


def test_names_and_types_are_inferred(files):
    contents = 'n,x,zip,,n,big,none\n1,2,01234,"",a|b|c|d|e|f|g|h,9007199254740993,\n'
    result = files.run(query(files, contents + "-2,2.5,5,t,i|j|k|l|m|n|o|p,1,\n", HEADER))
    assert [(column["name"], column["type"].split("(")[0]) for column in result["columns"]] == [
        ("n", "bigint"),
        ("x", "float"),
        ("zip", "varchar"),
        ("C4", "varchar"),
        ("n_5", "varchar"),
        ("big", "bigint"),
        ("none", "varchar"),
    ]
    assert result["rows"][1] == [1, 2, "01234", "", "a|b|c|d|e|f|g|h", 9007199254740993, None]
    assert files.rows(query(files, "1,a|b|c\n2,d|e|f\n")) == [[1, "a|b|c"], [2, "d|e|f"]]
    assert files.rows(query(files, "a;b\n", columns="line varchar(9)")) == [["a;b"]]


def test_with_takes_ordinals_and_any_type(files):
    contents = 'x,2030-01-02,1.25,true,0xFF\ny,"", ,,\n'
    columns = "d date 2, m money 3, b bit 4, h varbinary(1) 5, s char(1) 1"
    assert files.rows(query(files, contents, columns=columns)) == [
        [None, None, None, None, "y"],
        ["2030-01-02", 1.25, True, "0xFF", "x"],
    ]


def test_json_is_read_by_the_line_or_by_the_file(files):
    documents = [{"n": 1, "s": 'a,"b"'}, {"n": 2, "s": "c;d"}]
    options = "FIELDTERMINATOR = '0x0b', FIELDQUOTE = '0x0b'"
    files.write("a.jsonl", "".join(json.dumps(each) + "\r\n\r\n" for each in documents))
    files.write("a.json", json.dumps(documents, indent=2))
    expected = [list(each.values()) for each in documents]
    for path, more in [("a.jsonl", ""), ("a.json", ", ROWTERMINATOR = '0x0b'")]:
        source = bulk(path, "CSV", options + more, "doc nvarchar(max)")
        flat = f"SELECT n, s FROM {source} CROSS APPLY OPENJSON(doc) WITH (n int, s varchar(9))"
        assert sorted(files.rows(flat)) == expected


@pytest.mark.parametrize(
    ("contents", "options", "columns", "cause"),
    [
        ("1,2\n3\n", "", "", "'a.csv': line 2: the row has 1 values"),
        ('"a\nb",2\n3,4,5\n', "", "", "line 3: the row has 3 values"),
        ('1,2\n3,"4\n', "", "", "line 2: a quote is never closed"),
        ('1,2\n3,"4"5\n', "", "", "line 2: a quote inside"),
        ("n\n1\n", "", "n int", "line 1: 'n' in column 'C1' is not a whole number"),
        ("a;b\n1,5;2\n", HEADER, "a float", "'1,5' in column 'a' is not a number"),
        ("1,2\n", "", "a int 3", "column 3 is wanted"),
        ("a\nb\n", HEADER, "c int 'strict $.c'", "no column 'c'"),
        ("long\n", "", "a varchar(3)", "'a' would be truncated"),
        (b"a\n\xe9\n", "", "", "line 2: the text is not UTF-8"),
        (gzip.compress(b"1\n" * 99)[:-9], "", "", "truncated"),
        (gzip.compress(b"x" * 2**25 + b"x\n", 1), "", "", "limit of 32 MiB"),
        ("," * 20000 + "x", "", "", "limit of 16384 values"),
        ("", "", "", "has 0 columns"),
        ("1", "CODEPAGE = '12345'", "", "12345 is not supported"),
        ("1", "FIRSTROW = 0", "", "FIRSTROW must be"),
        ("1", "FIELDTERMINATOR = ''", "", "FIELDTERMINATOR must be"),
        ("1", "ERRORFILE_LOCATION = 'x'", "", "ERRORFILE_LOCATION is not supported"),
    ],
    ids=range(18),
)
def test_bad_input_is_named(files, contents, options, columns, cause):
    assert cause in files.error(query(files, contents, options, columns))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_rows_across_pieces_are_as_python_wrote_them(files, ending):
    dice = random.Random(3)
    values = ["".join(dice.choices('ab ,"\n\ré', k=dice.randrange(1, 400))) for _ in range(99)]
    rows = [[n, dice.choice(values)] for n in range(12_000)]
    text = io.StringIO()
    csv.writer(text, lineterminator=ending, quoting=csv.QUOTE_STRINGS).writerows(rows)
    assert files.rows(query(files, text.getvalue(), columns="n int, s varchar(max)")) == rows
    line = len(io.StringIO(text.getvalue(), newline="").readlines()) + 1
    assert f"line {line}:" in files.error(query(files, text.getvalue() + "x,y"))


def test_random_text_is_read_or_refused(files):
    dice = random.Random(4)
    options = ["", HEADER, "ESCAPECHAR = 'a'", "FIELDTERMINATOR = ',,', ROWTERMINATOR = ';;'"]
    statuses = set()
    for _ in range(150):
        contents = bytes(dice.choices(b'a1,,;" \n\r\0\xc3', k=dice.randrange(12)))
        statuses.add(files.call(query(files, contents, dice.choice(options))).status)
    assert statuses == {200, 400}
