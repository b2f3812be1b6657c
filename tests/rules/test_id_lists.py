import io
import subprocess
import sys
import zipfile
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from memoryadmin.errors import InvalidInput
from memoryadmin.rules.id_lists import MAX_BYTES, MAX_IDS, ColumnNeeded, IdList, read, read_pasted


def xlsx(rows, *, formats=None, edit=None, **other_sheets):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    for name, other_rows in other_sheets.items():
        sheet = book.create_sheet(name)
        for row in other_rows:
            sheet.append(row)
    if edit:
        edit(book)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def rewritten(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in files.values())
    return zipped({name: content.replace(old, new) for name, content in files.items()})


def choices(data, **options):
    with pytest.raises(ColumnNeeded) as refusal:
        read(data, **options)
    return refusal.value.columns


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1251"])
@pytest.mark.parametrize(("delimiter", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r"), ("|", "\n")])
def test_tables_as_they_are_saved(encoding, delimiter, newline):
    text = 'На удаление~~\n~~\nИмя~~ID клиента\n"Ли, Ан" ~~\xa0007 \n\nПётр~~пётр 1\nАн~~007\nОля~~\nИтого~~3\n'
    assert read(text.replace("~", delimiter).replace("\n", newline).encode(encoding)) == IdList(
        ["007", "пётр 1"],
        1,
        "ID клиента",
        [
            'Skipped above the header: row 1 ("На удаление").',
            'Skipped for having no id: row 8 ("Оля").',
            'Skipped as totals: row 9 ("Итого, 3").',
        ],
    )


@pytest.mark.parametrize(
    ("text", "ids", "column"),
    [
        ("alice\nAlice\nmary ann", ["alice", "Alice", "mary ann"], ""),
        ("reference\n1\n2", ["reference", "1", "2"], ""),
        ("auth0|1\nauth0|2", ["auth0|1", "auth0|2"], ""),
        ("```csv\nuser_id\n7\n```", ["7"], "user_id"),
        ("a,\nb,\n", ["a", "b"], ""),
        ("a\ntotal\nb", ["a", "total", "b"], ""),
        ('="007"\n\'008\n\'009\'\n"=""010"""\n«x»\n\u200bo\'neil', ["007", "008", "009", "010", "x", "o'neil"], ""),
        ("12e45\n1234567890123456780\n'2024-01-02", ["12e45", "1234567890123456780", "2024-01-02"], ""),
        ('user_id\n"Lee, Ann"', ["Lee, Ann"], "user_id"),
        ("user_id\nuser\nid\nphone", ["user", "id", "phone"], "user_id"),
        ("E-mail\na@example.com", ["a@example.com"], "E-mail"),
        ("Телефон\n+7 900 000-00-00", ["+7 900 000-00-00"], "Телефон"),
        ("sep=;\nname;person\nLee, Ann, Dr;7", ["7"], "person"),
        ("id,CustomerID,email\n1,7,a@example.com", ["7"], "CustomerID"),
        ("id,email\n1,a@example.com", ["1"], "id"),
        ('user_id,note\n7,"two\nlines"\n8,#N/A', ["7", "8"], "user_id"),
    ],
)
def test_ids_are_read_exactly(text, ids, column):
    assert read(text.encode()) == read_pasted(text) == IdList(ids, 0, column, [])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("To erase, March\nuser_id\n7", 'Skipped above the header: row 1 ("To erase, March").'),
        ("User,admin\n\nid,name\n7,Ann", 'Skipped above the header: row 1 ("User, admin").'),
        ("user_id\n7\nUSER_ID", 'Skipped as a repeated header: row 3 ("USER_ID").'),
        ("7\nTotal: 1", 'Skipped as totals: row 2 ("Total: 1").'),
    ],
)
def test_what_is_skipped_is_noted(text, note):
    found = read(text.encode())
    assert (found.ids, found.notes) == (["7"], [note])


@pytest.mark.parametrize("text", ["7, mary ann,007,7,", "7;mary ann; 007;7\r\n", "7\r\nmary ann\r\n\r\n007\r\n7"])
def test_pasted_ids(text):
    assert read_pasted(text) == IdList(["7", "mary ann", "007"], 1, "", [])


def test_pasted_text_that_may_be_one_person_is_not_split():
    with pytest.raises(ColumnNeeded):
        read_pasted("7\tAnn\t42")
    assert read_pasted("7\tAnn\t42", column="1").ids == ["7"]
    with pytest.raises(InvalidInput, match="one number or several"):
        read_pasted("1,234")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ref,role\n7,user\n8,admin\n9,user", [("ref", "ref: 7, 8"), ("role", "role: user, admin")]),
        ("7,user\n8,admin", [("1", "Column 1: 7, 8"), ("2", "Column 2: user, admin")]),
        ("user_id,customer id\n7,8", [("user_id", "user_id: 7"), ("customer id", "customer id: 8")]),
        ("user_id,User ID\n7,8", [("1", "user_id: 7"), ("2", "User ID: 8")]),
        ("id,customer\n7,Ann", [("id", "id: 7"), ("customer", "customer: Ann")]),
        ("order_id,email\n7,a@b.c", [("order_id", "order_id: 7"), ("email", "email: a@b.c")]),
    ],
)
def test_an_unclear_column_is_asked_for(text, expected):
    assert choices(text.encode()) == expected
    assert read(text.encode(), column=expected[0][0]).ids[0] == "7"


def test_a_chosen_column():
    data = b"user_id,Ref\n1,a\n2,b"
    assert read(data, column="REF") == read(data, column="2") == IdList(["a", "b"], 0, "Ref", [])
    for missing in ("0", "3", "name"):
        assert choices(data, column=missing) == [("user_id", "user_id: 1, 2"), ("Ref", "Ref: a, b")]
    assert read(b"ann,Rome\nbob,Oslo", column="1") == IdList(
        ["ann", "bob"], 0, "", ['Read as an id, because no header was recognised: row 1 ("ann, Rome").']
    )


@pytest.mark.parametrize(
    "value", ["1.23457E+15", "1,23457E+15", "123456789012345000", "01.02.2024", "2-Jan", "#N/A", "#ЗНАЧ!", "=A1"]
)
def test_text_that_excel_damaged_is_refused(value):
    with pytest.raises(InvalidInput, match=r"Row 3: .* Format the column as text"):
        read(f"7\n\n{value}\n".encode())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(data, message, id=message)
        for data, message in [
            (b"", "no ids"),
            (b"user_id\n \n", "no ids"),
            (xlsx([]), "no ids"),
            (b"name,user_id\nLee, 5,7", "Row 2 does not line up"),
            (b"user_id\n7\nLee, Ann", "Row 3 does not line up"),
            (b"user_id,age\n7,30\n\nage,user_id\n40,8", "Row 4 does not line up"),
            (b'user_id,name\n7,"Ann\n8,Bob', "Row 2 has an unmatched"),
            (b"ann\nbob\nuser\ncarol", "Row 3, .* looks like a header"),
            (b'7\n"8\n9"', "Row 2: The cell holds a line break"),
            (b"7\n" + b"x" * 501, "Row 2: .* at most 500"),
            ("7\nJos\ufffd".encode(), "Row 2: Letters"),
            (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls"),
            (b"\x89PNG\r\n\x1a\n\x00\x00\x00\r", "not a text file"),
            (b"alice\nbob\x00\ncarol\n\n", "encoding is unknown"),
            (b"%PDF-1.7\n", "not a list"),
            (b'["7", "8"]', "not a list"),
            (zipped({"ids.csv": "7"}), "not an XLSX"),
            (xlsx([[7]])[:-50], "damaged"),
            (rewritten(xlsx([[7]]), b"<worksheet", b'<!DOCTYPE x [<!ENTITY a "b">]><worksheet'), "damaged"),
        ]
    ],
)
def test_refusals(data, message):
    with pytest.raises(InvalidInput, match=message):
        read(data)


def test_limits():
    full = "\n".join(map(str, range(MAX_IDS)))
    assert read_pasted(full + "\n0") == IdList(full.split(), 1, "", [])
    with pytest.raises(InvalidInput, match="50001 different ids"):
        read_pasted(full + "\nx")
    with pytest.raises(InvalidInput, match="larger than 10 MB"):
        read(b"7" * (MAX_BYTES + 1))
    with pytest.raises(InvalidInput, match="too many rows or cells"):
        read(b"sep=,\n" + b"," * 2_000_000)
    with pytest.raises(InvalidInput, match="unpacks to more than 50 MB"):
        read(zipped({"xl/sharedStrings.xml": bytes(51 * 2**20)}))


def test_workbook_numbers_are_read_as_typed():
    rows = [["To erase"], [], [None, "User ID", "Since"], *([None, id, date(2024, 1, 2)] for id in (7, " 08", 1234, 9))]
    data = rewritten(xlsx(rows, formats={"B4": "00000", "B6": "#,##0.00"}), b"<v>9</v>", b"<v>9.0</v>")
    assert read(data) == IdList(
        ["00007", "08", "1234", "9"], 0, "User ID", ['Skipped above the header: row 1 ("To erase").']
    )


@pytest.mark.parametrize("value", [10**15 + 1, 1.5, date(2024, 1, 2), True, "#REF!", "=A2+1"])
def test_damaged_workbook_cells_are_refused(value):
    with pytest.raises(InvalidInput, match=r"Row 3: .* Format the column as text"):
        read(xlsx([["user_id"], [7], [value]]))


def test_a_calculated_formula_gives_its_value():
    assert read(rewritten(xlsx([["=3+4"]]), b"</f><v />", b"</f><v>7</v>")).ids == ["7"]


def test_a_count_under_the_ids_is_not_an_id():
    with pytest.raises(InvalidInput, match=r'Row 2: "=COUNTA'):
        read(rewritten(xlsx([[7], ["=COUNTA(A1:A1)"]]), b"</f><v />", b"</f><v>1</v>"))


def test_a_workbook_that_shows_other_ids_than_it_holds_is_refused():
    with pytest.raises(InvalidInput, match="Row 1: "):
        read(xlsx([[7]], formats={"A1": '"U-"000'}))
    with pytest.raises(InvalidInput, match="Row 2: It is hidden"):
        read(xlsx([[7], [8]], edit=lambda book: book.active.row_dimensions.group(2, hidden=True)))


def test_several_sheets():
    data = xlsx([[7]], Everyone=[["user_id"], [8]], Empty=[])
    assert choices(data) == [("Sheet!1", "Sheet!Column 1: 7"), ("Everyone!user_id", "Everyone!user_id: 8")]
    assert read(data, column="Sheet!1") == IdList(["7"], 0, "", ['The sheet "Everyone" was not read.'])
    assert read(data, column="everyone!USER_ID").ids == ["8"]
    assert read(xlsx([["Author", "Ann"]], People=[["person"], [8]])).ids == ["8"]
    assert read(xlsx([[7]], Old=[[8]], edit=lambda book: setattr(book["Old"], "sheet_state", "hidden"))).ids == ["7"]


@given(st.lists(st.sampled_from([*"a7,;\t|\n\r\"' =\x00\ud800", "user_id", "sep="])), st.sampled_from(["", "2", "a"]))
def test_any_text_gives_ids_or_a_refusal(pieces, column):
    try:
        ids = read_pasted("".join(pieces), column=column).ids
    except InvalidInput:
        return
    assert ids == list(dict.fromkeys(id.strip() for id in ids if id))


def test_slow_libraries_load_only_when_needed():
    script = (
        "import sys, memoryadmin.rules.deadlines, memoryadmin.rules.id_lists;"
        "sys.exit('openpyxl' in sys.modules or 'holidays' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
