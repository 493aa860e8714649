"""A steward shares a clinical table, and an analyst selects, clusters and describes it."""

import numpy as np
from playwright.sync_api import expect

from hushmine.selection.terms import Band, Condition, Range
from hushmine.sources import ReadOptions
from tests.console.person import (
    approve_at,
    download,
    follow,
    loaded,
    press,
    preview,
    shows,
    start_job,
)
from tests.report.browsers import table_rows

BESIDE = "beside the pool"
WARDS = ["cardiology", "general, east", "icu"]
EXTRAS = [f"lab{at}" for at in range(12)]


def write_patients(site, seed, extras=()):
    random = np.random.default_rng(seed)
    lines = [",".join(["id", "age", "bmi", "stage", "ward", *extras])]
    for at, kind in enumerate(random.integers(2, size=900)):
        age, bmi = (40 + 30 * kind + 3 * random.normal(), 22 + 8 * kind + random.normal())
        cells = [f"p{at}", f"{age:.1f}", "-99" if at % 30 == 7 else f"{bmi:.1f}", str(at % 4 + 1)]
        labs = random.normal(size=len(extras)).round(2).astype(str)
        lines.append(",".join([*cells, f'"{WARDS[at % 3]}"', *labs]))
    site.patients.write_text("\n".join(lines) + "\n")


def test_the_preview_shows_values_and_takes_roles(page, console_at, group):
    north = group.sites[0]
    write_patients(north, 0, EXTRAS)
    console_at(north.home).log_in(page)
    preview(page, "cohort", north.patients)
    bmi = page.get_by_role("row", name="bmi")
    expect(bmi).to_contain_text("From -99 to")
    expect(bmi).to_contain_text("-99 may mean missing")
    expect(page.get_by_role("row", name="ward")).to_contain_text("general, east 300")
    assert page.get_by_role("rowheader").all_inner_texts()[-len(EXTRAS) :] == EXTRAS

    page.get_by_label("Means missing in bmi").fill("-99")
    page.get_by_label("Role of stage").select_option(label="Category")
    page.get_by_label("Role of lab0").select_option(label="Leave out")
    page.get_by_role("spinbutton", name="Spent elsewhere").fill("1.5")
    press(page, "Read it again")
    expect(bmi.locator("[data-label=Missing]")).to_have_text("30")
    expect(page.get_by_role("row", name="stage")).to_contain_text("4 225")
    press(page, "Share it")
    cohort = page.get_by_role("region", name="cohort")
    expect(cohort.get_by_role("meter")).to_have_attribute("aria-valuetext", "1.5 of 10")
    chosen = {"na_in": (("bmi", "-99"),), "types": (("stage", "category"),), "exclude": ("lab0",)}
    assert north.member.datasets()[0].own.options == ReadOptions(**chosen)

    cohort.get_by_role("link", name="Share again").click()
    loaded(page)
    press(page, "Preview")
    expect(page.get_by_label("Means missing in bmi")).to_have_value("-99")
    expect(page.get_by_label("Role of stage")).to_have_value("category")
    expect(page.get_by_label("Role of lab0")).to_have_value("exclude")


def test_the_globe_takes_the_columns_named_for_it(page, console_at, group):
    north = group.sites[0]
    north.patients.write_text(
        "floor_area,longitude,latitude\n" + "71.5,4.9,52.4\n80.5,2.3,48.9\n" * 9
    )
    north.member.share("shops", north.patients)
    console_at(north.home).log_in(page)
    start_job(page, "shops", "Find clusters")
    page.get_by_label("Distance").select_option("geo")
    page.get_by_label("Number of clusters", exact=True).fill("")
    assert page.evaluate("document.querySelector(':invalid:not(form)').name") == "k"
    page.get_by_label("Number of clusters", exact=True).fill("2")
    press(page, "Review the request")
    shows(page, "Columns: latitude, longitude.")


def add_term(page, column, rule):
    press(page, "Add a condition")
    term = page.get_by_role("group", name="A row of the selection").last
    term.get_by_role("combobox", name="Column").select_option(column)
    term.get_by_role("combobox", name="Rule").select_option(label=rule)
    return term


def test_from_a_selection_to_clusters_and_onward(page, console_at, group):
    def send():
        press(page, "Send the request")
        follow(page, "See the result")
        shows(page, "Signatures checked")
        return north.member.results()[0].job

    north, south, west = group
    for seed, site in enumerate(group):
        write_patients(site, seed)
        site.member.share("patients", site.patients, auto_approve=True, budget=20)
    group.serve_here(south, west)
    console_at(north.home).log_in(page)
    start_job(page, "patients", "Find clusters")
    page.get_by_label("stage", exact=True).uncheck()
    page.get_by_label("Number of clusters", exact=True).fill("2")
    page.get_by_role("spinbutton", name="Epsilon").fill("2.5")
    page.get_by_label("Purpose").fill("Study --exact 7")
    add_term(page, "ward", "is one of")
    press(page, "icu")
    press(page, "general, east")
    add_term(page, "age", "is missing").get_by_role("button", name="Remove").click()
    add_term(page, "age", "is present")
    add_term(page, "bmi", "is valid only from").get_by_role("textbox").fill("10 to 80")
    press(page, "Review the request")
    shows(page, "Purpose: Study --exact 7.")
    shows(page, "epsilon 0 before this job, and at most 2.5 after it")
    expect(page.locator(".meter .added")).to_have_attribute("x2", "12.50%")
    press(page, "Change it")
    expect(page.get_by_role("group", name="A row of the selection")).to_have_count(3)
    press(page, "Review the request")
    first = send()
    assert (first.columns, first.epsilon) == (("age", "bmi"), 2.5)
    wards = Condition("ward", "in", ("icu", "general, east"))
    assert first.selection.where == (wards, Condition("age", "is present"))
    assert first.selection.ranges == (Range("bmi", 10, 80),)
    shows(page, "Noisy: epsilon 2.5")
    assert page.locator("#sizes .whisker").count() == 2
    result = page.url

    follow(page, "Describe these clusters")
    described = send()
    assert described.columns == ("age", "bmi", "stage", "ward") and described.is_noisy
    shows(page, "Description by cluster")
    shows(page, BESIDE)
    assert BESIDE not in download(page, "Report to forward").decode()
    assert (
        download(page, "Your own figures")
        == north.member.results()[0].own_tables["own"].read_bytes()
    )

    page.goto(result)
    follow(page, "Run again")
    shows(page, f"epsilon {north.member.budgets()[0].spent:.3g} before this job")
    assert send() == first
    page.goto(result)
    follow(page, "Follow these clusters")
    press(page, "Change it")
    shows(page, "Keep these settings of the earlier job")
    press(page, "Review the request")
    followed = send()
    assert followed.follows and followed.selection == first.selection

    start_job(page, "patients", "Describe")
    page.get_by_label("Group by").select_option("age")
    add_term(page, "age", "is cut into bands at").get_by_role("textbox").fill("55")
    press(page, "Review the request")
    assert send().selection.bands == (Band("age", (55,)),)
    shows(page, ">=55")


def test_rules_on_a_table_with_bands(page, console_at, group):
    north, south, west = group
    for seed, site in enumerate(group):
        write_patients(site, seed)
        site.member.share("patients", site.patients)
    group.serve_here(south, west)
    console_at(north.home).log_in(page)
    start_job(page, "patients", "Find itemsets and rules")
    page.get_by_label("Minimum support").fill("30")
    add_term(page, "age", "is cut into bands at").get_by_role("textbox").fill("55")
    add_term(page, "bmi", "is cut into bands at").get_by_role("textbox").fill("26")
    press(page, "Review the request")
    press(page, "Send the request")
    approve_at(south, west)
    follow(page, "See the result")
    shows(page, "age is cut into <55, >=55.")
    assert [{"age=>=55"}, {"bmi=>=26"}] in [row[:2] for row in table_rows(page, "#listing")]
