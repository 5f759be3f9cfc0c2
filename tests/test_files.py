"""Files as people save them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from datasets import FIVE_ITEMS, survey

import invariance_ext as ie

ITEMS = [f"y{k}" for k in range(1, 6)]


@pytest.fixture(scope="module")
def data():
    frame = survey(3, 80).round(2).replace({"g0": "ZÜ", "g1": "NA", "g2": "CÔTE D'IVOIRE"})
    frame.loc[[5, 100], "y2"] = np.nan
    return frame


def summary(data, **options):
    return ie.cfa(FIVE_ITEMS, data, group="country", group_equal="loadings", **options).summary()


def csv(data, **options):
    return data.to_csv(index=False, lineterminator="\n", **options)


TEXTS = {
    "plain": lambda d: csv(d).encode(),
    "tabs": lambda d: csv(d, sep="\t").encode(),
    "semicolons and decimal commas": lambda d: csv(d, sep=";", decimal=",").encode(),
    "quoted decimal commas": lambda d: csv(d, decimal=",").encode(),
    "byte-order mark": lambda d: csv(d).encode("utf-8-sig"),
    "windows": lambda d: csv(d, sep=";").replace("\n", "\r\n").encode("cp1252"),
    "utf-16": lambda d: csv(d, sep="\t").encode("utf-16"),
    "title": lambda d: ("Wave 1, by country; draft\n\nsep=;\n" + csv(d, sep=";")).encode(),
    "blank rows": lambda d: csv(d).replace("\n", "\n\n,,,,,\n  \n", 3).encode(),
    "stray spaces": lambda d: csv(d).replace(",", " , ").encode(),
    "upper case": lambda d: csv(d.rename(columns=str.upper)).encode(),
    "R": lambda d: d.to_csv(na_rep="NA", quoting=2).encode(),
    "dots": lambda d: csv(d, na_rep=".").encode(),
    "no final line break": lambda d: csv(d).rstrip().encode(),
}


@pytest.mark.parametrize("variant", TEXTS)
def test_text_files(data, tmp_path, variant):
    (tmp_path / "data.csv").write_bytes(TEXTS[variant](data))
    assert summary(tmp_path / "data.csv") == summary(data)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("data.xlsx", lambda d, path: d.to_excel(path, index=False)),
        (
            "data.XLSX",
            lambda d, path: (
                d.astype(object)
                .map(lambda x: x if x != x else f" {x}")
                .to_excel(path, startrow=3, startcol=2, engine="openpyxl")
            ),
        ),
        ("data.parquet", lambda d, path: d.to_parquet(path)),
        ("data.sav", pyreadstat.write_sav),
        ("data.dta", pyreadstat.write_dta),
        ("data.xpt", pyreadstat.write_xport),
    ],
)
def test_other_formats(data, tmp_path, name, write):
    write(data, tmp_path / name)
    assert summary(str(tmp_path / name)) == summary(data)


def test_the_sheet_with_the_columns_is_found(data, tmp_path):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"item": ITEMS}).to_excel(book, sheet_name="codebook")
        data.to_excel(book, sheet_name="2020")
    assert summary(path) == summary(data)
    with pd.ExcelWriter(path, mode="a") as book:
        data[1:].to_excel(book, sheet_name="2021")
    with pytest.raises(ie.DataError, match="sheets 2020 and 2021"):
        summary(path)
    assert summary(path, sheet="2021") == summary(data[1:])


def test_spss_codes_are_fitted_labels_are_shown_and_declared_missing_is_missing(tmp_path):
    clean = survey(4)
    clean[ITEMS] = clean[ITEMS].round().clip(1, 5)
    clean["country"] = pd.factorize(clean["country"])[0] + 1.0
    stored = clean.copy()
    stored.loc[[1, 2], "y1"], stored.loc[3, "country"] = [8, 9], 99
    pyreadstat.write_sav(
        stored,
        tmp_path / "data.sav",
        variable_value_labels={"y1": {1: "never", 5: "always"}, "country": {1: "Peru", 2: "Other", 3: "Other"}},
        missing_ranges={"y1": [{"lo": 8, "hi": 9}], "country": [99]},
    )
    fit = ie.cfa(FIVE_ITEMS, tmp_path / "data.sav", group="country")
    assert fit.groups == ["Peru", "Other (2)", "Other (3)", 4]
    pd.testing.assert_series_equal(
        fit.fit_measures(), ie.cfa(FIVE_ITEMS, clean.drop([1, 2, 3]), group="country").fit_measures()
    )
    assert fit.predict_factors().notna().sum().item() == 1199
    assert ie.cfa(FIVE_ITEMS, tmp_path / "data.sav", group="country", group_label=[3, "Peru"]).groups == [
        "Other (3)",
        "Peru",
    ]


def test_statas_extended_missing_values_are_missing(data, tmp_path):
    stored = data.astype({"y2": object})
    stored.loc[[5, 100], "y2"] = ["a", "b"]
    pyreadstat.write_dta(stored, tmp_path / "data.dta", missing_user_values={"y2": ["a", "b"]})
    assert summary(tmp_path / "data.dta") == summary(data)


def test_na_among_numeric_group_codes_is_missing(tmp_path):
    data = survey(3).assign(country=lambda d: pd.factorize(d.country)[0]).astype({"country": "Int64"})
    data.loc[7, "country"] = pd.NA
    (tmp_path / "data.csv").write_text(csv(data, na_rep="NA"))
    assert summary(tmp_path / "data.csv") == summary(data)


def test_codes_that_are_equal_as_numbers_stay_apart(tmp_path):
    data = survey(3).replace({"g0": "1.1", "g1": "1.10", "g2": "2"})
    (tmp_path / "data.csv").write_text(csv(data))
    assert ie.cfa(FIVE_ITEMS, tmp_path / "data.csv", group="country").groups == ["1.1", "1.10", "2"]


def test_na_among_words_is_pointed_out():
    with pytest.warns(ie.FitWarning, match="'NA' in 'country' is read as a group"):
        summary(survey(3).replace({"g1": "NA"}))


def test_a_comma_that_may_mark_thousands_is_not_guessed(tmp_path):
    data = survey(3)
    data[ITEMS] = data[ITEMS].abs() + 1
    (tmp_path / "data.csv").write_text(csv(data, sep=";", decimal=",", float_format="%.3f"))
    with pytest.raises(ie.DataError, match="decimals or thousands"):
        summary(tmp_path / "data.csv")
    assert summary(tmp_path / "data.csv", decimal=",") == summary(data.round(3))


def test_another_encoding_can_be_named(data, tmp_path):
    data = data.assign(country=pd.factorize(data.country)[0]).replace({"country": {0: "Омск", 1: "Уфа", 2: "Тверь"}})
    (tmp_path / "data.csv").write_bytes(csv(data).encode("cp1251"))
    assert summary(tmp_path / "data.csv", encoding="cp1251") == summary(data)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.csv", lambda d: csv(d).replace(",ZÜ\n", ",1,ZÜ\n", 1), "row 1 .* has 7 fields"),
        ("data.csv", lambda d: csv(d)[:-25], "row 240 .* fields"),
        ("data.csv", lambda d: csv(d, header=False), "'y1' is not a column"),
        ("data.csv", lambda d: csv(d.rename(columns={"y3": "y33"})), "Did you mean 'y33'"),
        ("data.csv", lambda d: csv(pd.concat([d, d.y1], axis=1)), "2 columns called 'y1'"),
        ("data.csv", lambda d: "", "Cannot read"),
        ("data.csv", lambda d: csv(d[:0]), "no rows"),
        ("data.xlsx", csv, "Cannot read"),
        ("data.sav", csv, "Cannot read"),
        ("data.doc", csv, "the formats are"),
    ],
)
def test_a_bad_file_gets_a_message(data, tmp_path, name, content, message):
    (tmp_path / name).write_text(content(data), "utf-8")
    with pytest.raises(ie.DataError, match=message):
        summary(tmp_path / name)
