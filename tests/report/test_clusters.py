import csv
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import hushmine as hm
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.run import run_local
from hushmine.report.cluster_map import cluster_map
from hushmine.report.page import for_own_eyes, render
from hushmine.sources import read_table
from hushmine.text import figure
from tests.report.browsers import (
    HOSTILE,
    PHONE,
    barriers,
    holds_no_injected_element,
    out_of_view,
    printed,
    table_rows,
)


def blobs(rows, columns, k=4):
    random = np.random.default_rng(0)
    centers = 10 * random.normal(size=(k, columns))
    return centers[random.integers(k, size=rows)] + random.normal(size=(rows, columns))


def clustered(rows, **settings):
    table, _ = read_table(np.array(rows, float))
    return run_local(ClusterJob(columns=table.columns, min_cell=1, **settings), [table])


def show(page, tmp_path, html):
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())


SHAPES = {
    "one column": (blobs(200, 1), {"k": 3}),
    "one cluster": (blobs(200, 5), {"k": 1, "algorithm": "bisecting"}),
    "two clusters": (blobs(200, 5), {"k": 2, "scale": True}),
    "one row": ([[0, 0, 0]], {"k": 1}),
    "equal rows": ([[5, 5]] * 4, {"k": 2, "k_from": 1}),
    "far from zero": (1.7e9 + np.array([[0, 0], [1, 0], [10, 1], [11, 1]]), {"k": 2}),
    "tiny": (1e-90 * blobs(100, 3), {"k": 4}),
    "huge": (1e90 * blobs(100, 3), {"k": 4}),
    "cosine": (np.r_[blobs(200, 4), [[0] * 4]], {"k": 3, "distance": "cosine", "scale": True}),
    "geo": (blobs(200, 2), {"k": 4, "distance": "geo"}),
    "one place": ([[90, 0]] * 3, {"k": 1, "distance": "geo"}),
    "wide": (blobs(600, 300), {"k": 5}),
    "many": (blobs(3000, 2), {"k": 300, "algorithm": "bisecting", "trials": 1}),
    "range": (blobs(400, 3), {"k": 9, "k_from": 1, "algorithm": "bisecting"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_result_is_drawn(page, tmp_path, shape):
    rows, settings = SHAPES[shape]
    result = clustered(rows, **settings)
    html, found = render(result), result.found
    show(page, tmp_path, html)

    assert page.requested == [page.url]
    assert page.locator("#map .center").count() == len(found.centers)
    sizes = [int(row[1].replace(",", "")) for row in table_rows(page, "#sizes")]
    assert sizes == found.sizes[:200]
    assert page.locator("#tree").count() == (shape in ("many", "range"))
    assert page.locator("#curve circle").count() == len(found.curve or [])
    assert ("have them all" in html) == (shape in ("wide", "many"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280

    own = for_own_eyes(result, read_table(np.array(rows, float))[0])
    assert own.count("h0M") + own.count('h0"/>') == found.rows
    assert "own-rows c" not in html
    assert not re.search(r"\b(nan|inf)\b", html + own)


def test_the_map_is_the_principal_plane_of_the_centers():
    result = clustered(blobs(2000, 6, k=7), k=7)
    found = result.found
    plane = PCA(2).fit(np.repeat(found.centers, found.sizes, axis=0)).transform(found.centers)
    drawn = np.array(sorted(cluster_map(result.job, found, None).centers))
    for axis in range(2):
        assert abs(np.corrcoef(plane[:, axis], drawn[:, 1 + axis])[0, 1]) > 0.9999


def test_rounding_noise_is_not_drawn_as_a_difference():
    result = clustered(blobs(200, 5), k=2)
    first, second = cluster_map(result.job, result.found, None).centers
    assert first.y == second.y
    assert abs(first.x - second.x) > 200


def test_places_astride_the_date_line_stay_together():
    result = clustered([[0, 178], [0, -178], [0, -170]], k=3, distance="geo")
    drawn = sorted(cluster_map(result.job, result.found, None).centers, key=lambda one: one.x)
    assert [round(result.found.centers[one.number][1]) for one in drawn] == [178, -178, -170]


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1.7e9 + 10.5, 0.5, "1,700,000,010.5"),
        (52345.678, 0, "52,346"),
        (1.23456e-12, 1e-13, "1.235e-12"),
        (3e-17, 0.1, "0"),
        (0.0, 0, "0"),
    ],
)
def test_a_figure_has_the_digits_that_tell_it_apart(value, unit, text):
    assert figure(value, unit) == text


def test_out_writes_a_report_with_names_as_text_and_nothing_local(cli, page, tmp_path):
    sources = [tmp_path / f"secret-place-{number}.csv" for number in range(3)]
    for source in sources:
        with source.open("w", newline="", encoding="utf-8") as file:
            lines = [[f"patient-{at}", *row] for at, row in enumerate(blobs(100, 5).tolist())]
            csv.writer(file).writerows([["id", *HOSTILE, "größe\u202ex"], *lines])
    assert cli("cluster", *sources, "-k", 4, "--id", "id", "--out", tmp_path / "out").status == 0

    report = tmp_path / "out" / "report.html"
    page.goto(report.as_uri())
    headings = page.locator("#profiles thead th").all_text_contents()
    assert headings == ["Cluster", *HOSTILE, r"größe\u202ex"]
    assert holds_no_injected_element(page)
    assert "rehearsal with 3 members" in page.inner_text("main")
    assert not re.search("secret-place|patient-", report.read_text(encoding="utf-8"))


def noisy_report(columns, k, rows=6000, **keywords):
    frame = pd.DataFrame(blobs(rows, columns, k)).add_prefix("measurement ")
    frame["ward"] = np.where(frame["measurement 0"] > 0, "east", "west")
    frame.loc[::5, "measurement 1"] = np.nan
    sites = hm.Sites(frame[place::3] for place in range(3))
    return hm.KMeans(k, random_state=0, **keywords).fit(sites).result_


def test_a_noisy_report_lists_and_draws_its_margins(page, tmp_path):
    result = noisy_report(3, 4, categorical="ward", where="measurement 2 < 2")
    show(page, tmp_path, render(result))
    found, text = result.found, page.inner_text("main")
    assert text.index("Noisy: epsilon") < text.index("Stability")
    assert page.locator("#sizes .whisker").count() == 4
    assert [row[1] for row in table_rows(page, "#sizes")] == [
        f"{size:,} ±\xa0{np.ceil(margin):.0f}"
        for size, margin in zip(found.sizes, found.size_margins, strict=True)
    ]
    assert page.locator("#profiles tbody .margin").count() == 4 * 4
    assert re.search(r"(east|west) \(\d+%\)", page.inner_text("#profiles"))
    assert re.search(
        r"Left out: about [\d,]+ rows did not meet .* measurement 1 (19|20|21)%",
        page.inner_text("#rows"),
    )


def test_26_clusters_of_12_columns_fit_a_phone(each_page, tmp_path):
    each_page.set_viewport_size(PHONE)
    show(each_page, tmp_path, render(noisy_report(12, 26, rows=30_000)))
    assert out_of_view(each_page) == []
    boxes = each_page.locator("#sizes, #sizes tbody tr").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().bottom)"
    )
    assert len(boxes) == 27
    assert max(boxes[1:]) <= boxes[0]


def test_print_keeps_every_profile_column_and_every_size(page, tmp_path):
    result = clustered(blobs(2000, 12, k=26), k=26)
    show(page, tmp_path, render(result))
    text = printed(page)
    cells = [cell.split()[0] for row in table_rows(page, "#profiles") for cell in row[1:]]
    assert len(cells) == 26 * 12
    assert set(cells) <= set(text.split())
    assert all(f" {at} {size} " in text for at, size in enumerate(result.found.sizes))


def test_cosine_profiles_are_in_the_datas_units(page, tmp_path):
    random = np.random.default_rng(0)
    baskets = np.array([[900, 100, 50], [700, 400, 300]])
    rows = baskets[np.arange(600) % 3 // 2] * random.uniform(0.5, 1.5, (600, 1))
    show(page, tmp_path, render(clustered(rows, k=2, distance="cosine")))
    cells = [[float(cell.split()[0]) for cell in row[1:]] for row in table_rows(page, "#profiles")]
    np.testing.assert_allclose(cells, baskets, rtol=0.1)

    sites = hm.Sites(np.array_split(rows, 3))
    show(page, tmp_path, render(hm.KMeans(2, distance="cosine", random_state=0).fit(sites).result_))
    cells = [
        [float(cell.split("%")[0]) for cell in row[1:]] for row in table_rows(page, "#profiles")
    ]
    np.testing.assert_allclose(cells, 100 * baskets / baskets.sum(axis=1)[:, None], atol=2)


def test_a_followed_result_and_a_range_are_accessible(page, tmp_path):
    sites = hm.Sites(np.array_split(np.random.default_rng(0).normal(size=(3000, 3)), 3))
    first = hm.KMeans(range(3, 7), random_state=0).fit(sites)
    show(page, tmp_path, render(first.result_))
    assert "no clear structure" in page.inner_text("#trust")
    assert [row[0] for row in table_rows(page, "#curve")] == ["3", "4", "5", "6"]
    assert barriers(page) == []
    show(page, tmp_path, render(hm.KMeans(follow=first, random_state=0).fit(sites).result_))
    before = [int(row[1].replace(",", "")) for row in table_rows(page, "#movement")]
    assert before == first.cluster_sizes_.tolist()
    assert barriers(page) == []
