"""Lines of orders become customers as a plain group-by in pandas would have it."""

import json
import re
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.errors import InputError
from centroidal.estimators.storage import read_model, write_model
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.transactions.recipe import PerOptions
from centroidal.workflows.table.resources import Resources
from centroidal.workflows.table.source import open_source

CATEGORIES = ["Books", "Garden", "Toys"]


def retail(n_orders=900, seed=0, start="2024-01-01", days=360):
    """Laid out as UCI's Online Retail, with a category and names too. Every third customer buys often, and toys."""
    rng, n = np.random.default_rng(seed), 3 * n_orders
    ids = np.arange(71_001, 71_121)
    rate = np.where(ids % 3, 1, 6)
    buyer = rng.choice(ids, n_orders, p=rate / rate.sum())
    is_credit = rng.random(n_orders) < 0.08
    buyer[5], is_credit[5] = 71_999, True
    orders = pd.DataFrame(
        {
            "InvoiceNo": [f"{'C' * int(own)}{536_365 + at}" for at, own in enumerate(is_credit)],
            "InvoiceDate": pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(days * 24, size=n_orders)), "h"),
            "CustomerID": np.where((rng.random(n_orders) < 0.1) & ~is_credit, np.nan, buyer),
            "Customer name": [f"Ada Lovelace{chr(97 + own % 26)}{chr(97 + own // 26 % 26)}" for own in buyer],
            "Country": np.take(["France", "Spain"], buyer % 2),
        }
    )
    order = np.sort(np.r_[np.arange(n_orders), rng.integers(n_orders, size=n - n_orders)])
    category = np.where((buyer[order] % 3 == 0) & (rng.random(n) < 0.8), "Toys", rng.choice(CATEGORIES, n))
    return (
        orders.iloc[order]
        .reset_index(drop=True)
        .assign(
            Description=[f"WHITE HEART {own} HOLDER" for own in rng.integers(3000, size=n)],
            Category=np.where(rng.random(n) < 0.01, "Postage", category),
            Quantity=rng.integers(1, 9, n) * np.where(is_credit[order], -1, 1),
            UnitPrice=rng.lognormal(1, 0.5, n).round(2),
        )
    )


def by_pandas(lines, today=None):
    lines = lines.assign(day=lines.InvoiceDate.dt.normalize(), amount=lines.Quantity * lines.UnitPrice)
    today = pd.Timestamp(today or lines.day.max())
    lines = lines[lines.day <= today].dropna(subset="CustomerID")
    bought = lines[lines.amount >= 0]
    each, net = bought.groupby("CustomerID"), lines.groupby("CustomerID").amount.sum()
    gross, orders = each.amount.sum(), each.InvoiceNo.nunique()
    parts = bought.pivot_table("amount", "CustomerID", "Category", "sum", fill_value=0)
    columns = {
        "recency_days": (today - each.day.max()).dt.days,
        "frequency": orders,
        "tenure_days": (today - each.day.min()).dt.days,
        "total_amount": net[gross.index],
        "amount_per_order": net / orders,
        **{f"share of {name}": parts[name] / gross for name in CATEGORIES},
        "returned_share": (1 - net / gross).clip(0, 1),
    }
    return pd.DataFrame(columns).reindex(net.index)


def assert_as_pandas(customers, lines, today=None):
    expected = by_pandas(lines, today)
    assert customers["CustomerID"].cast(pl.Int64).to_list() == expected.index.tolist()
    np.testing.assert_allclose(customers[list(expected)].to_numpy(), expected.to_numpy(float), atol=1e-7)


def summed(lines, per="CustomerID", memory=None, **options):
    resources = memory and Resources.of(memory, 1)
    with open_source(lines, ReadOptions(), resources, per=PerOptions(per, **options)) as source:
        return source.customers


def saved(lines, path):
    lines.to_csv(path, index=False, date_format="%m/%d/%Y %H:%M")
    return path


@pytest.fixture(scope="module")
def lines():
    return retail()


@pytest.fixture(scope="module")
def found(lines):
    return ct.segment(lines, 2, per="CustomerID")


def test_a_frame_and_its_csv_give_the_group_by_of_pandas(lines, found, tmp_path):
    assert_as_pandas(found.customers, lines)
    assert ",71001.0," in saved(lines, tmp_path / "lines.csv").read_text()
    customers = summed(tmp_path / "lines.csv").table.cells
    assert_as_pandas(customers, lines)
    assert (customers["CustomerID"][0], found.customers["CustomerID"][0]) == ("71001", 71001)


def test_shuffled_lines_beyond_the_memory_give_the_same(tmp_path, monkeypatch):
    many = retail(9000).sample(frac=1, random_state=0)
    monkeypatch.setattr("centroidal.workflows.table.source._LINE_BYTES", 2000)  # several piles
    path = saved(many, tmp_path / "lines.csv")
    assert Resources.of("10MB", 1).must_stream(path, ReadOptions())
    assert_as_pandas(summed(path, memory="10MB").table.cells, many)
    monkeypatch.setattr("centroidal.tables.io.sources.BLOCK_BYTES", 100_000)
    monkeypatch.setattr("centroidal.tables.transactions.summing._CHUNK_BYTES", 700_000)  # several chunks in memory
    monkeypatch.setattr("centroidal.tables.transactions.summing._PILE_LINES", 9000)
    assert_as_pandas(summed(path).table.cells, many)


@pytest.mark.parametrize("memory", [None, "10MB"])
def test_a_cut_off_may_leave_out_whole_chunks(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("centroidal.tables.io.sources.BLOCK_BYTES", 100_000)
    monkeypatch.setattr("centroidal.tables.transactions.summing._CHUNK_BYTES", 700_000)
    path = saved(many := retail(9000), tmp_path / "lines.csv")
    assert_as_pandas(summed(path, memory=memory, as_of="2024-03-31").table.cells, many, "2024-03-31")


def test_the_planted_customers_are_found_and_every_line_is_accounted_for(lines, found):
    is_labelled = found.labels >= 0
    assert found.customers["CustomerID"].filter(~is_labelled).to_list() == [71_999]
    assert (
        adjusted_rand_score((found.customers["CustomerID"] % 3 == 0).filter(is_labelled), found.labels[is_labelled])
        > 0.85
    )
    per, nobody = found.summary["per"], lines.CustomerID.isna()
    assert per["lines"] == {
        "used": (~nobody).sum(), "no_customer": nobody.sum(), "returns": (lines.Quantity < 0).sum(), "later": 0,
        "no_date": 0, "no_amount": 0,
    }  # fmt: skip
    told, amounts = " ".join(found.summary["warnings"]), lines.Quantity * lines.UnitPrice
    assert f"{nobody.sum()} lines without a customer, with {amounts[nobody].sum() / amounts.sum():.0%} of" in told
    assert "'InvoiceDate' as the date, 'InvoiceNo' as the order, Quantity * UnitPrice as the amount and 'Cat" in told
    uses = {own["column"]: own["use"] for own in found.summary["preparation"]}
    assert [uses[name] for name in ("CustomerID", "Customer name", "Country")] == ["left out", "left out", "describes"]


def test_a_measure_can_weight_the_customers(lines, found):
    weighted = ct.segment(lines, 2, per="CustomerID", weight="frequency")
    assert np.array_equal(weighted.labels < 0, found.labels < 0)
    assert weighted.customers.equals(found.customers)


def test_shared_outputs_name_no_customer(found, tmp_path):
    found.save(tmp_path / "model.json")
    found.report(tmp_path / "report.html")
    for text in (json.dumps(found.summary), *(path.read_text() for path in tmp_path.iterdir())):
        assert not re.search(r"Lovelace|(?<![\w.+/])71[019]\d\d(?![\w+/])", text)


def test_the_page_speaks_of_customers_and_percentages(found, tmp_path):
    found.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert f"{found.summary['sizes'][0]} customers" in page
    assert "All customers" in page
    assert "All rows" not in page
    (toys,) = (line for line in found.summary["explanation"]["profile"] if line["column"] == "share of Toys")
    assert toys["texts"] == [
        f"{found.customers['share of Toys'].filter(found.labels == at).median():.0%}" for at in (0, 1)
    ]


def test_only_what_was_asked_for_describes_as_asked(lines):
    first = ct.segment(lines, 2, per="CustomerID", describe="tenure_days")
    for fit in (first, ct.segment(lines, like=first)):
        reasons = {own["column"]: own["treatment"] for own in fit.summary["preparation"] if own["use"] == "describes"}
        assert reasons == {"tenure_days": "as asked", "returned_share": "by default", "Country": "by default"}


def test_a_category_that_one_customer_buys_is_not_named(lines):
    own = lines.CustomerID.isin([71_001, 71_004])
    assert own.mean() > 0.03
    assert list(summed(lines.assign(Category=lines.Category.mask(own, "Insulin"))).recipe.shares) == CATEGORIES


def test_a_saved_model_takes_later_lines_or_customers(lines, found, tmp_path):
    found.save(tmp_path / "model.json")
    model = ct.load(tmp_path / "model.json")
    assert np.array_equal(model.assign(lines).labels, found.labels)
    assert np.array_equal(model.assign(found.customers).labels, found.labels)
    january = retail(80, seed=1, start="2024-12-27", days=30)
    later = pd.concat(
        [lines, january.assign(InvoiceNo=january.InvoiceNo + "b", Category=january.Category.str.upper() + ".")]
    )
    expected = later.assign(Category=later.Category.str.title().str.rstrip("."))
    assigned = model.assign(saved(later, tmp_path / "later.csv"))
    assert_as_pandas(assigned.customers, expected)
    assert assigned.summary["as_of"] == str(later.InvoiceDate.max().date())
    assert_as_pandas(model.assign(later, as_of="2025-01-10").customers, expected, "2025-01-10")
    assert model.assign(later, as_of="fit").customers.equals(found.customers)


def test_one_customer_is_measured_from_the_day_of_the_fit(lines, found):
    at = found.customers["recency_days"].arg_max()
    own = found.assign(lines[lines.CustomerID == found.customers["CustomerID"][at]])
    assert own.customers.row(0) == found.customers.row(at)
    assert own.labels.tolist() == [found.labels[at]]


def test_a_month_is_not_taken_for_a_year(found):
    month = retail(80, seed=1, start="2025-01-01", days=30)
    with pytest.raises(InputError, match=r"cover 30 days.* covered 360.* Give the lines since 2024-02-06"):
        found.assign(month)
    assert "seem to buy less" in " ".join(found.assign(month, insist=True).summary["warnings"])


@pytest.mark.parametrize("days", [30, 80, 300])
def test_a_longer_history_is_no_drift_but_higher_prices_are(lines, found, days):
    more = retail(days * 900 // 360, seed=1, start="2024-12-26", days=days)
    later = pd.concat([lines, more.assign(InvoiceNo=more.InvoiceNo + "b")])

    def drifted(lines):
        return {own["column"] for own in found.assign(lines, insist=True).summary["drift"] if own["drifted"]}

    assert not drifted(later) & {"recency_days", "tenure_days", "frequency", "total_amount"}
    assert "another unit" not in " ".join(found.assign(later).summary["warnings"])
    assert {"total_amount", "amount_per_order"} <= drifted(later.assign(UnitPrice=4 * later.UnitPrice))


def test_lines_that_lack_a_column_are_refused(lines, found):
    with pytest.raises(InputError, match="these lack 'UnitPrice'"):
        found.assign(lines.drop(columns="UnitPrice"))


def test_a_refit_keeps_the_recipe_and_measures_from_its_own_last_day(lines):
    first = ct.segment(lines, 2, per="customerid", amount="Quantity", ignore="tenure_days", category_column="none")
    second = ct.segment(retail(seed=2, start="2023-06-01"), like=first)
    assert (second.summary["per"]["amount"], second.summary["per"]["last_day"]) == ("Quantity", "2024-05-25")
    assert (
        second.centers.columns
        == first.centers.columns
        == ["recency_days", "frequency", "total_amount", "amount_per_order"]
    )


def test_a_refit_on_customers_still_takes_lines(found, tmp_path):
    longer = retail(2000, seed=2, days=800)
    customers = summed(longer).table.cells
    refit = ct.segment(customers, like=found, insist=True)
    refit.save(tmp_path / "model.json")
    assert np.array_equal(ct.load(tmp_path / "model.json").assign(longer).labels, refit.labels)
    other = customers.with_columns(age=pl.int_range(pl.len()) % 50 + 18)
    assert ct.segment(other, like=found, insist=True, columns=["frequency", "age"]).model.recipe is None


def test_a_recipe_is_checked_when_it_is_loaded(found, tmp_path):
    found.save(path := tmp_path / "model.json")
    kind, body = read_model(path)
    assert body["recipe"]["amount"] == ["*", "Quantity", "UnitPrice"]
    body["recipe"]["amount"][0] = "**"
    write_model(path, kind, body)
    with pytest.raises(InputError, match="is damaged"):
        ct.load(path)


def test_without_order_numbers_a_day_is_an_order_and_without_dates_a_line():
    lines = pl.DataFrame(
        {
            "client": ["007", "7", " 7.0", "7", "7", "guest", "NA", "7"],
            "when": [
                "2024-01-01 09:00",
                "2024-01-01 09:00",
                "2024-01-01 17:00",
                "2024-01-05",
                "2024-01-09",
                "2024-01-11",
                "2024-01-02",
                None,
            ],
            "paid": ["1", "2", "4", None, "-1", "5", "5", "8"],
        }
    )
    customers = summed(lines, "client")
    assert customers.table.cells[:, :5].rows() == [("007", 10, 1, 10, 1), ("7", 6, 3, 10, 13)]
    assert customers.summary["lines"] == {
        "used": 6,
        "no_customer": 2,
        "later": 0,
        "returns": 1,
        "no_date": 1,
        "no_amount": 1,
    }
    assert summed(lines, "client", date_column="none", amount="none").table.cells.rows()[1][:2] == ("7", 5)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_customers_last_value_is_carried_past_empty_cells(lines, is_shuffled):
    lines = lines.sample(frac=1, random_state=0) if is_shuffled else lines
    is_kept = (np.random.default_rng(0).random(len(lines)) < 0.4) & (lines.CustomerID != 71_001)
    lines = lines.assign(Country=lines.Country.mask(lines.index == 2000, "Peru").where(is_kept))
    expected = lines.groupby("CustomerID").Country.last()
    assert summed(lines).table.cells["Country"].fill_null("").to_list() == expected.fillna("").tolist()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda own: {"Ship date": own.InvoiceDate, "Signed up": pd.Timestamp("2020-01-01")}, {"date": "InvoiceDate"}),
        (
            lambda own: {"Line total": own.Quantity * own.UnitPrice, "Tax amount": own.UnitPrice},
            {"amount": "Line total"},
        ),
        (
            lambda own: {"Total": own.groupby("InvoiceNo").UnitPrice.transform("sum")},
            {"amount": "Quantity * UnitPrice"},
        ),
        (
            lambda own: {"Transaction ID": own.index, "Sub-category": own.Category},
            {"order": "InvoiceNo", "category": "Category"},
        ),
    ],
)
def test_columns_that_look_alike_are_told_apart(lines, change, expected):
    assert expected.items() <= summed(lines.assign(**change(lines))).summary.items()


def test_the_id_0_is_nobody_only_if_it_has_far_the_most_lines(lines):
    assert 0 in summed(lines.assign(CustomerID=lines.CustomerID - 71_001)).table.cells["CustomerID"]
    assert (
        0
        not in summed(lines.assign(CustomerID=lines.CustomerID.where(lines.index % 2 == 0, 0))).table.cells[
            "CustomerID"
        ]
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda own: own.assign(OrderDate=own.InvoiceDate), {}, "date_column='InvoiceDate' or date_column='OrderDate'"),
        (lambda own: own.assign(OrderNo=own.InvoiceNo), {}, "order_column='InvoiceNo' or order_column='OrderNo'"),
        (
            lambda own: own.assign(ListPrice=own.UnitPrice),
            {},
            r"amount='Quantity\*UnitPrice' or amount='Quantity\*List",
        ),
        (lambda own: own.drop(columns="InvoiceDate"), {}, "date_column='none'"),
        (lambda own: own.drop(columns=["Quantity", "UnitPrice"]), {}, "amount='none'"),
        (lambda own: own.assign(InvoiceDate=["01/02/2024", "03/02/2024"] * 1350), {}, "date_order='dmy'"),
        (lambda own: own.assign(Quantity=-own.Quantity), {}, r"amount='-\(Quantity \* UnitPrice\)'"),
        (lambda own: own.assign(CustomerID=np.nan), {}, "No line has a customer"),
        (lambda own: own, {"amount": "Country"}, "'Country' must hold numbers"),
        (lambda own: own, {"category_column": "Description"}, "has no main category"),
        (lambda own: own, {"as_of": "2020-01-01"}, "Give a later as_of"),
        (lambda own: own, {"per": None, "amount": "Quantity"}, "Name their customer with per="),
    ],
)
def test_what_is_open_or_wrong_stops_with_the_option_that_settles_it(lines, change, options, message):
    with pytest.raises(InputError, match=message):
        summed(change(lines), **options)


def test_the_commands_go_from_lines_to_customers(lines, tmp_path, monkeypatch):
    def run(*words):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    saved(lines.rename(columns={"UnitPrice": "Unit price"}), "lines.csv")
    assert "add --per" not in run(
        "fit", "lines.csv", "-k", "2", "--per", "CustomerID", "--amount", "Quantity * Unit price", "-o", "a"
    )
    fitted = pl.read_csv("a/clusters.csv")
    assert_as_pandas(fitted, lines)
    for file in ("lines.csv", "a/clusters.csv"):
        run("predict", "a/model.json", file, "-o", "out.csv", "--force")
        assert pl.read_csv("out.csv").select(pl.col("^cluster(_2)?$"))[:, -1].to_list() == fitted["cluster"].to_list()


def test_every_output_calls_the_rows_what_their_id_does(lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(lines.rename(columns={"CustomerID": "donor_id"}), "lines.csv")
    for command in (
        "fit lines.csv --per donor_id -k 3 -o a",
        "edit a --merge 1,2 -o b",
        "predict b/model.json lines.csv -o c.csv",
    ):
        told = CliRunner().invoke(app, command, catch_exceptions=False).output
        assert "donors" in told
        assert not re.search(r"(\d|of the|The|such) rows\b", told)
    ct.load("b/model.json").to_excel("b.xlsx")
    with ZipFile("b.xlsx") as book:
        texts = re.findall(">([^<]+)</t>", "".join(book.read(name).decode() for name in book.namelist()))
    assert {"Donors", "Share of donors", "All donors"} <= {*texts}


def test_choose_k_and_compare_see_the_customers_of_the_fit(lines, found, tmp_path):
    path = str(saved(lines, tmp_path / "lines.csv"))

    def run(*words):
        return json.loads(CliRunner().invoke(app, [*words, path, "--per", "CustomerID", "--json"]).stdout)

    assert run("choose-k")["table"] == found.summary["choice"]["table"]
    compared = run("compare", "-k", "2", "--methods", "kmeans")
    assert compared["methods"][0]["silhouette"] == pytest.approx(found.summary["silhouette"])
    assert ct.compare(lines, 2, methods="kmeans", per="CustomerID").summary["methods"] == compared["methods"]


def test_evaluate_judges_the_labels_that_customers_have_on_their_lines(lines, found, tmp_path):
    tiers = pd.Series(found.labels, found.customers["CustomerID"].cast(pl.Float64).to_numpy())
    path = saved(lines.assign(tier=lines.CustomerID.map(tiers)), tmp_path / "lines.csv")
    evaluate = ["evaluate", str(path), "--per", "CustomerID", "--labels"]
    judged = json.loads(CliRunner().invoke(app, [*evaluate, "tier", "--json"]).stdout)
    assert judged["sizes"] == found.summary["sizes"]
    assert judged["silhouette"] == pytest.approx(found.summary["silhouette"])
    assert "must stay the same in all of a customer's lines" in CliRunner().invoke(app, [*evaluate, "Category"]).stderr


def test_every_command_speaks_of_customers_but_cites_the_files_rows(lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = saved(lines.replace("Toys", "row boats"), tmp_path / "lines.csv")
    path.write_text(path.read_text() + "Source: the shop\n")
    commands = [
        "fit lines.csv --per CustomerID -k 2-3 --truth Country -o range",
        "fit lines.csv --per CustomerID -k 3 --method medoids -o out",
        "edit out --merge 1,2 -o merged",
        "predict out/model.json lines.csv -o later.csv",
        "choose-k lines.csv --per CustomerID",
        "compare lines.csv --per CustomerID --methods gmm",
        "evaluate lines.csv --per CustomerID --labels Country",
    ]
    runs = [CliRunner().invoke(app, own) for own in commands]
    assert not [run.output for run in runs if run.exit_code]
    pages = [re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", own.read_text()) for own in tmp_path.glob("*/report.html")]
    text = " ".join(" ".join([*(run.stdout for run in runs), *pages]).split())
    assert {*re.findall(r"\w+ rows?\b \w*", text)} == {"of row boats", "1 row of"}
    assert "customer boats" not in text


def test_a_fit_of_the_lines_themselves_points_to_per(lines):
    assert "add per='CustomerID'" in ct.segment(lines.head(1500), 2).summary["warnings"][0]
    assert "per=" not in " ".join(ct.segment(lines.drop_duplicates("CustomerID"), 2).summary["warnings"])
