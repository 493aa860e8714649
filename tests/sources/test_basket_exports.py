"""Basket files as tills, registries and other miners write them. ' / ' ends a line."""

import msgspec
import polars as pl
import pytest
import xlsxwriter

from hushmine.data import Baskets, Table
from hushmine.sources import ReadOptions, read_any, read_baskets
from tests.sources.reading import account, baskets, baskets_of, refusal, saved

TWO = [["jam", "tea"], ["tea"]]
THREE = [*TWO, ["jam"]]
ANSWERS = [["Q1", "Q2"], ["Q1", "Q3"], ["Q2", "Q3"]]
FLAGS = "1,1,1 / 2,1,0 / 3,0,1"


def file(folder, text, name="data.csv"):
    return saved(folder, text.replace(" / ", "\n").replace("(blank)", "") + "\n", name)


READINGS = {
    "order_id,product_id,quantity,promo / 1,501,1,0 / 1,502,2,1 / 2,501,1,0 / 3,501,1,1"
    " / 3,502,1,0": [["501", "502"], ["501"], ["501", "502"]],
    "order_id,item / 1,tea / 1.0,jam / 2,tea": TWO,
    "1,1.0,007 / 1.00,7,2.50 / 2.5": [["007", "1"], ["1", "2.5", "7"], ["2.5"]],
    # One-hot.
    "Q1,Q2,Q3 / yes,yes,no / yes,no,yes / no,yes,yes": ANSWERS,
    "Q1,Q2,Q3 / 1,1,0 / 1,0,1 / 0,1,1": ANSWERS,
    "Q1,Q2,Q3 / Y,TRUE,0 / Y,FALSE,1 / N,TRUE,1": ANSWERS,
    "s___1,s___2 / Checked,Checked / Checked,Unchecked": [["s___1", "s___2"], ["s___1"]],
    "501,502 / 1,1 / 1,0": [["501", "502"], ["501"]],
    **{f"{key},tea,jam / {FLAGS}": THREE for key in ("Transaction", "Bon", "n", "")},
    "tea,jam,Bon / 1,1,731 / 1,0,209 / 0,1,577": THREE,
    "who,when,tea,jam / ann,2024-01-05,1,1 / bob,2024-01-05,1,0 / cy,2024-01-06,0,1": THREE,
    "Bon,tea,jam / 1,2,3 / 2,4,0 / 3,0,1": THREE,
    # What is not data.
    **{f"n,tea,jam / {FLAGS} / {last}": THREE for last in ("Total,2,2", "Average,0.67,0.67")},
    f"n,tea,jam / {FLAGS} / (blank) / Total sales,2,2": THREE,
    f"n,tea,jam / Total,2,2 / {FLAGS}": THREE,
    f"n,tea,jam / {FLAGS} / ,2,2": THREE,
    "tea,jam,n / 1,1,1 / 1,0,2 / 0,1,3 / 2,2,Grand Total": THREE,
    "n,tea,jam / 1,1,1 / 2,1,0 / Subtotal,2,1 / 3,0,1 / Subtotal,0,1 / Total,2,2": THREE,
    **{f"tea,jam,{name} / 1,1,2 / 1,0,1 / 0,1,1": THREE for name in ("Total", "size")},
    "n,tea,jam,Total / 1,1,1,2 / 2,1,0,1 / 3,0,1,1 / Total,2,2,4": THREE,
    "tea,jam / 1,1 / 1,0 / tea,jam / 0,1": THREE,
    "order,item / 1,tea / 1,jam / order,item / 2,tea": TWO,
    "order,item,qty / 1,tea,1 / 1,jam,1 / 1 Total,,2 / 2,tea,1 / 2 Total,,1 / Total,,3": TWO,
    "order,item,qty / 1,tea,1 / 1,jam,1 / 2,tea,1 / ,Total,3": TWO,
    "order,item,qty / 1,tea,1 / 1,jam,1 / 1,Total,2 / 2,tea,1 / 2,Total,1": TWO,
    "order,item / 1,Total protein / 1,Media / 2,Media": [["Media", "Total protein"], ["Media"]],
    "order_id,item,quantity / 1,tea,2 / 1,jam,1 / 2,tea,1 / 2,jam,0 / 3,jam,-1": TWO,
    "Invoice;Item;Menge / 1;tea;0,5 / 1;jam; / 2;tea;1 / 2;jam;0,0 / C3;jam;(1)": TWO,
    **{f"{top} / tea,jam / tea": TWO for top in ("Till export / (blank)", "Till export")},
    "Verkäufe / (blank) / tea,jam / tea": TWO,
    "North shop / (blank) / Tea,Jam / Tea": [["Jam", "Tea"], ["Tea"]],
    "order,item,Quantity (kg) / 1,tea,2 / 1,jam,1 / 2,tea,1 / 2,jam,0": TWO,
    **{f"tea,jam / tea / {last}": TWO for last in ("Total,2", "Total: 2 baskets", "(2 rows)")},
    "TID,Items / 1,tea,jam / TID,Items / 2,tea": TWO,
    "Bought, / Item 1,Item 2 / tea,jam / tea,": TWO,
    "Bon,tea,jam / 1.0,1.0,1.0 / 2.0,1.0,0.0 / 3.0,0.0,1.0": THREE,
    # Keys before the items.
    "Bon,Waren / 1,tea,jam / 2,tea": TWO,
    "2024-01-05,R17,tea,jam / 2024-01-05,R23,tea": TWO,
    "Item 1,Item 2,day / tea,jam,2024-01-05 / tea,,2024-01-06 / jam,,2024-01-06": THREE,
    "patient,age,dx1,dx2 / 1,50,tea,jam / 2,61,tea, / 3,50,jam,": THREE,
    "order,item / 1,tea / ,jam / 2,tea": TWO,
    # Lists in a cell.
    **{
        f"order_id,items{date} / 1,{first}{day} / 2,{second}{day}": TWO
        for date, day in [("", ""), (",date", ",2024-01-05")]
        for first, second in [
            ("\"['tea', 'jam']\"", "['tea']"),
            ('"[""tea"", ""jam""]"', '"[""tea""]"'),
            ("\"frozenset({'tea', 'jam'})\"", "frozenset({'tea'})"),
            ("\"('tea', 'jam')\"", "\"('tea',)\""),
            ("['tea' 'jam']", "['tea']"),
            ('"c(""tea"", ""jam"")"', "tea"),
            ('"{tea,jam}"', "{tea}"),
            ("{tea,jam}", "{tea}"),
            ("['tea', 'jam']", "['tea']"),
            ("tea|jam", "tea"),
            ("tea; jam", "tea"),
            ('"tea, jam"', "tea"),
            ('"tea\njam"', "tea"),
        ]
    },
    "1,tea|jam / 2,tea": TWO,
    "ann,tea|jam / bob,tea / cy,jam": THREE,
    "{tea,jam} / {tea}": TWO,
    "['tea', 'jam'] / ['tea'] / []": [*TWO, []],
    "id,sex,age,dx / 1,f,50,I10;E11 / 2,m,61,I10": [["E11", "I10"], ["I10"]],
    "order_id,products / 1,501 502 / 2,501": [["501", "502"], ["501"]],
    'order_id,products / 1,"501,502" / 2,501': [["501", "502"], ["501"]],
    "order,item / 1,tea|jam / 1,rye / 2,tea": [["jam", "rye", "tea"], ["tea"]],
    'order,item / 1,"tea, green" / 1,jam / 2,tea': [["jam", "tea, green"], ["tea"]],
    'n,l / 1,"[""a, b"", ""caf\\u00e9""]" / 2,[]': [["a, b", "café"], []],
}


@pytest.mark.parametrize("text", READINGS, ids=lambda text: text[:70])
def test_read_as_meant_and_the_same_once_pinned(tmp_path, text):
    path = file(tmp_path, text)
    found, reading = read_baskets(path)
    assert baskets_of(found) == READINGS[text]
    stored = msgspec.json.encode(reading.pinned(ReadOptions()))
    again, _ = read_baskets(path, msgspec.json.decode(stored, type=ReadOptions))
    assert baskets_of(again) == READINGS[text]
    assert (again.columns, again.ids) == (found.columns, found.ids)


@pytest.mark.parametrize(
    ("text", "name", "asked"),
    [
        ("1 10 / 1 11 / 2 10 / 2 12", "a.dat", "--layout long"),
        ("1 10 / 1 11 / 2 10 / 2 12", "a.txt", "--layout long"),
        ("2,10 / 1,11 / 2,11 / 1,10", "a.csv", "--layout long"),
        ("s1;rye / s2;tea / s2;jam / s3;tea", "a.csv", "--layout long"),
        ("a,b,c / 1,tea,2 / 1,jam,1 / 2,tea,1 / 2,rye,1 / 3,tea,2", "a.csv", "--layout long"),
        ("a,b,c,d / 1,501,1,0 / 1,502,2,1 / 2,501,1,0 / 3,501,1,1", "a.csv", "--layout long"),
        ("age,tea,jam / 50,1,0 / 61,0,1 / 50,1,1", "a.csv", "--layout onehot"),
        ("C1,tea,jam / C2,tea / C1,jam", "a.csv", "--skip-fields 1"),
        ("1,501,502 / 2,501 / 3,502", "a.csv", "--skip-fields 1"),
        ("tea,jam,T1 / tea,T2 / jam,T3", "a.csv", "ends with a date or a key"),
        ("foo,bar / tea,jam / tea, / jam,", "a.csv", "--header"),
        ("yes,no,yes / yes,no / no", "a.csv", "yes and no"),
        ("order_id,items / 1,tea + jam / 2,tea", "a.csv", "--item-separator"),
        ("order,item,change / 1,tea,2 / 1,jam,1 / 2,tea,-1", "a.csv", "--quantity 'change'"),
        ("1 -1 2 -1 -2 / 1 2 -1 -2", "a.txt", "SPMF"),
        ("@ITEM=1=tea / " * 400 + "1 -1 2 -1 -2", "a.txt", "SPMF"),
        ("1 2:9:4 5 / 1:4:4", "a.txt", "SPMF"),
        ("0 1:1.5 2:2.5 / 1 2:1", "a.txt", "LIBSVM"),
        ("0 1:1.5 2:2.5 / 1 2:1", "a.svm", "LIBSVM"),
        ("tea, jam=2 / tea", "a.csv", "Orange"),
        ("a,b / \0y,c / a", "a.csv", "row 2: it holds a NUL"),
    ],
    ids=lambda value: value[:40],
)
def test_where_two_readings_survive_the_option_is_named(tmp_path, text, name, asked):
    assert asked in refusal(read_baskets, file(tmp_path, text, name))


def test_other_miners_files(tmp_path):
    names = "@CONVERTED_FROM_TEXT / @ITEM=1=tea / 1 2 / # a remark / 1 / @ITEM=2=jam"
    assert baskets(file(tmp_path, names, "a.txt")) == TWO
    assert baskets(file(tmp_path, "tea, jam=2 / tea=1.5, jam=0", "a.basket")) == TWO
    attributes = "@relation r / @attribute p1 {t} / @attribute p2 {t} / @data / t,t / t,? / ?,?"
    assert baskets(file(tmp_path, attributes, "a.arff")) == [["p1", "p2"], ["p1"], []]


def test_a_long_file_keeps_its_first_row(tmp_path):
    path = file(tmp_path, "s1;rye / s2;tea / s2;jam / s3;tea")
    assert baskets(path, layout="long") == [["rye"], *TWO]
    path = file(tmp_path, "ann;rye / bob;tea / bob;jam / cy;tea")
    assert "--no-header" in refusal(read_baskets, path, layout="long")
    assert baskets(path, layout="long", header=False) == [["rye"], *TWO]


def test_one_value_is_one_item_however_it_is_written(tmp_path):
    written = ["sex,n / 1,a / 0,a", "sex,n / 1.0,a / 0.0,a", "sex;n / 1,00;a / 0,00;a"]
    sources = [file(tmp_path, text, f"{place}.csv") for place, text in enumerate(written)]
    for source in [*sources, pl.DataFrame({"sex": [1.0, 0.0], "n": "a"})]:
        assert baskets(source, layout="table", columns=("sex",)) == [["sex=1"], ["sex=0"]]


def test_what_is_left_out_is_told(tmp_path):
    path = file(tmp_path, "order,item,quantity / 1,tea,2 / 1,jam,1 / 2,jam,0 / 3,jam,-1")
    assert "left out 2 rows with a quantity of 0 or less" in account(read_baskets, path)
    assert len(baskets(path, quantity="none")) == 3
    path = file(tmp_path, "a,b,kind / x,1,p / y,2,q / x,3,p / 6,6,Total".replace("6,6", ",6"))
    assert len(baskets(path, layout="table")) == 3
    assert "left out 1 row of totals" in account(read_baskets, path, layout="table")
    path = file(tmp_path, "knee,age / partial,70 / partial,61 / total,66")
    assert baskets(path, layout="table")[-1] == ["age=66", "knee=total"]


def test_one_stray_cell_does_not_make_a_table_a_list(tmp_path):
    rows = ["sex,site,smoker", "f,north; moved,no", *["f,north,no", "m,south,yes"] * 4]
    assert baskets(file(tmp_path, " / ".join(rows)))[1] == ["sex=f", "site=north", "smoker=no"]


def test_items_that_look_alike_are_pointed_out(tmp_path):
    assert "'tea.' and 'tea'" in account(read_baskets, file(tmp_path, "tea,jam / Tea."))


def test_keys_merged_down_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "orders.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Order ID", "Item"])
        sheet.merge_range(1, 0, 2, 0, "A1")
        sheet.write(3, 0, "A2")
        sheet.write_column(1, 1, ["tea", "jam", "tea"])
    assert baskets(tmp_path / "orders.xlsx") == TWO


def test_keys_are_filled_down_across_chunks(tmp_path, small_memory):
    shop = [[f"i{item:02}" for item in range(1 + order % 40)] for order in range(90)]
    rows = [
        f"{'' if at else n},{item}" for n, held in enumerate(shop) for at, item in enumerate(held)
    ]
    assert sorted(baskets(file(tmp_path, " / ".join(["order,item", *rows])))) == sorted(shop)


def test_a_pinned_reading_does_not_follow_an_odd_row(tmp_path):
    text = "order,item / 1,tea|jam / 1,rye / 2,rye"
    pinned = read_baskets(file(tmp_path, text))[1].pinned(ReadOptions())
    path = file(tmp_path, text + " / 3,tea")
    assert baskets(path)[0] == ["jam", "rye", "tea"]
    assert baskets_of(read_baskets(path, pinned)[0])[0] == ["rye", "tea|jam"]


def test_names_and_ids_are_no_items_and_no_conditions(tmp_path):
    text = "Patient ID,Name,born,sex,dx / 1,Ann Lee,1970-01-05,f,flu / 2,Bo Wu,1981-03-07,m,flu"
    found, _ = read_baskets(file(tmp_path, text), ReadOptions(layout="table"))
    assert baskets_of(found)[0] == ["dx=flu", "sex=f"]
    assert (found.columns, found.ids) == (("sex", "dx"), ("Patient ID", "Name", "born"))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (
            "Patient ID,Name,Age,BMI,Systolic,Diagnosis / 1,A,50,22.1,120,flu / 2,B,61,30,140,flu",
            Table,
        ),
        ("Patient ID,Age,BMI,Diagnosis / 1,50,22.1,flu / 1,51,22.4,cold / 2,61,30,flu", Table),
        ("visit,age,bmi,diagnoses / 1,50,22.1,I10;E11 / 2,61,30,I10", Table),
        ("x1,x2,x3 / 1,2,3 / 2,3,1 / 3,1,5 / 4,5,6", Table),
        ("patient_id,drug,dose / 1,a,5 / 1,b,10 / 2,a,5", Baskets),
        (f"Transaction,tea,jam / {FLAGS}", Baskets),
        ("order_id,date,items / 1,2024-01-05,tea|jam / 2,2024-01-05,tea", Baskets),
    ],
)
def test_a_table_or_baskets(tmp_path, text, kind):
    assert isinstance(read_any(file(tmp_path, text))[0], kind)


def test_real_tables_of_codes_need_no_layout(real_data):
    for path in (real_data / "tables" / "heart").iterdir():
        assert "layout table" in account(read_baskets, path, na=("-9",))


def test_real_sales(real_data):
    path = real_data / "baskets" / "online-retail-week.csv"
    assert read_baskets(path, ReadOptions(item="Description"))[0].count == 614
