import asyncio
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import cluster, metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hushmine as hm
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.settings import declared
from tests.clusters.runs import blobs, thirds

ROWS = blobs(300, 3, 4)
NAMES = ["age", "bmi", "pulse"]
both_estimators = pytest.mark.parametrize("estimator", [hm.KMeans, hm.BisectingKMeans])


@parametrize_with_checks([hm.KMeans(), hm.BisectingKMeans()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@both_estimators
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_labels_predict_transform_and_score_agree(estimator, distance):
    sites = hm.Sites(thirds(ROWS))
    model = estimator(4, distance=distance, exact=True, random_state=0).fit(sites)
    assert model.labels_.tolist() == model.predict(ROWS).tolist() == model.predict(sites).tolist()
    assert model.score(ROWS) == pytest.approx(-model.inertia_)
    expected = metrics.pairwise_distances(ROWS, model.cluster_centers_, metric=distance)
    np.testing.assert_allclose(model.transform(ROWS), expected, atol=1e-9)
    assert (model.result_.job.min_cell, model.result_.run.members) == (5, 3)


def test_every_kind_of_source_gives_the_same_model(tmp_path):
    north, south, west = (pd.DataFrame(own, columns=NAMES) for own in thirds(ROWS))
    west.to_csv(tmp_path / "west.csv", index=False)
    mixed = [
        north.assign(ward="a"),
        pl.DataFrame(south[NAMES[::-1]].to_dict("list")),
        tmp_path / "west.csv",
    ]
    unnamed = [north.to_numpy(), sparse.csr_array(south.to_numpy()), west.to_numpy().tolist()]
    named = hm.KMeans(4, exact=True, random_state=1).fit(hm.Sites(mixed))
    plain = hm.KMeans(4, exact=True, random_state=1).fit(hm.Sites(unnamed))
    np.testing.assert_array_equal(named.cluster_centers_, plain.cluster_centers_)
    assert named.feature_names_in_.tolist() == NAMES
    assert not hasattr(plain, "feature_names_in_")
    assert named.predict(north[NAMES[::-1]]).tolist() == named.labels_[: len(north)].tolist()


def test_a_row_with_a_gap_keeps_its_place_in_the_labels():
    frame = pd.DataFrame(ROWS, columns=NAMES).assign(ward="a")
    frame.loc[7, "bmi"] = np.nan
    assert hm.KMeans(4, random_state=0).fit(frame).labels_.min() == 0
    model = hm.KMeans(4, missing="drop", random_state=0).fit(frame)
    assert (len(model.labels_), model.labels_[7]) == (300, -1)
    assert model.predict(frame).tolist() == model.labels_.tolist()
    assert np.isnan(model.transform(frame)[7]).all()


def test_init_and_max_iter_mean_what_they_do_in_scikit_learn():
    settings = {"n_clusters": 5, "init": ROWS[:5], "n_init": 1, "max_iter": 2, "tol": 0}
    ours = hm.KMeans(**settings, min_cell=1).fit(hm.Sites(thirds(ROWS)))
    theirs = cluster.KMeans(**settings).fit(ROWS)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


@both_estimators
def test_pipelines_searches_and_pickles(estimator):
    frame = pd.DataFrame(ROWS, columns=NAMES)
    pipeline = make_pipeline(StandardScaler(), estimator(4, random_state=0))
    pipeline.set_output(transform="pandas").fit(frame)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert restored.predict(frame).tolist() == pipeline[-1].labels_.tolist()
    search = GridSearchCV(estimator(), {"n_clusters": np.array([1, 4])}, cv=2).fit(ROWS)
    assert search.best_params_ == {"n_clusters": 4}


@both_estimators
def test_a_saved_model_loads_without_loss(estimator, tmp_path):
    frame = pd.DataFrame(ROWS, columns=['a,"b"', "<i>", "=c"])
    model = estimator(range(2, 7), scale=True, random_state=3).fit(frame)
    model.save(tmp_path / "model.json")
    loaded = hm.load(tmp_path / "model.json")
    assert (type(loaded), loaded.result_) == (estimator, model.result_)
    assert loaded.predict(frame).tolist() == model.labels_.tolist()
    assert loaded.to_pandas("curve")["k"].tolist() == [2, 3, 4, 5, 6]
    page = loaded._repr_mimebundle_()["text/html"]
    assert "&lt;i&gt;" in page
    assert "<i>" not in page


def test_calls_work_inside_a_running_event_loop():
    async def notebook_cell():
        return hm.KMeans(4, exact=True).fit(hm.Sites(thirds(ROWS))).cluster_sizes_.sum()

    assert asyncio.run(notebook_cell()) == 300


@pytest.mark.parametrize(
    ("model", "data", "error", "cause"),
    [
        (hm.KMeans(2), hm.Sites([ROWS, ROWS]), hm.RefusedError, "three members"),
        (hm.KMeans(2), hm.Sites([ROWS, ROWS, ROWS[:, :2]]), hm.InputError, "'x2'"),
        (hm.KMeans(2), hm.Sites({"north": ROWS, "south": ROWS}), hm.RefusedError, "not 2"),
        (hm.KMeans(2), [pd.DataFrame(ROWS)] * 3, hm.InputError, "Sites"),
        (hm.KMeans(2.5), ROWS, hm.InputError, "whole number"),
        (hm.KMeans(301), ROWS, hm.InputError, "only 300 usable rows"),
        (hm.KMeans(2, distance="manhattan"), ROWS, hm.InputError, "cosine"),
        (hm.KMeans(2, init=ROWS[:3]), ROWS, hm.InputError, "3 centers"),
        (hm.KMeans(2, protocol="plain"), ROWS, hm.InputError, "extended-rk"),
    ],
)
def test_mistakes_raise_the_small_family_of_errors(model, data, error, cause):
    with pytest.raises(error, match=cause):
        model.fit(data)


@pytest.mark.parametrize("init", [[[1, 0], [0]], print, None])
def test_an_init_that_is_no_table_of_numbers_is_refused(init):
    with pytest.raises(hm.InputError, match="one row of numbers"):
        hm.KMeans(2, init=init).fit(np.eye(2))


def test_tables_of_an_unfitted_estimator_say_to_fit_it():
    with pytest.raises(ValueError, match="not fitted"):
        hm.KMeans(2).to_polars()


def clinic(rows=900):
    random = np.random.default_rng(0)
    is_old = random.random(rows) < 0.4
    frame = pd.DataFrame(
        {
            "age": random.normal(np.where(is_old, 70, 28), 6),
            "spend": random.lognormal(np.where(is_old, 7, 3), 0.4),
            "sex": np.where(random.random(rows) < 0.3 + 0.5 * is_old, "f", "m"),
            "smokes": random.random(rows) < 0.3,
        }
    )
    frame.loc[::7, "spend"], frame.loc[::11, "sex"] = np.nan, None
    return frame


@both_estimators
def test_every_option_of_the_command_is_a_keyword(estimator):
    renamed = {"algorithm", "trials", "split", "seed"}
    options = {one.name for one in declared(ClusterJob) if one.option} - renamed
    assert {"epsilon", "exact", "where", "log", "missing"} < options < set(estimator().get_params())
    assert clone(estimator(where=["age > 3"])).where == ["age > 3"]
    with pytest.raises(TypeError, match="wher"):
        estimator(wher="age > 3")


@both_estimators
@pytest.mark.parametrize("convert", [pd.DataFrame, lambda frame: pl.DataFrame(as_lists(frame))])
def test_predict_repeats_the_selection_on_frames_with_text_and_gaps(estimator, convert, tmp_path):
    frame = clinic()
    study = {"where": ["age >= 18"], "categorical": ["sex", "smokes"], "log": ["spend"]}
    sites = hm.Sites(convert(part) for part in (frame[:200], frame[200:500], frame[500:]))
    model = estimator(2, random_state=0, **study).fit(sites)
    assert model.result_.run.protection.kind == "noisy"
    assert {"sex=f", "smokes=true"} < set(model.result_.found.columns)
    assert 0 <= model.stability_ <= 1
    assert (model.labels_ == -1).tolist() == (frame["age"] < 18).tolist()
    assert model.cluster_centers_[1, 1] == pytest.approx(np.exp(7), rel=0.3)
    model.save(tmp_path / "model.json")
    for fitted in (model, hm.load(tmp_path / "model.json")):
        assert fitted.predict(convert(frame)).tolist() == model.labels_.tolist()
    assert clone(hm.load(tmp_path / "model.json")).fit(sites).result_.found == model.result_.found


def as_lists(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_a_frame_of_numbers_takes_a_selection_too():
    frame = clinic().drop(columns="sex").assign(visitor=np.arange(900) // 2)
    model = hm.KMeans(2, categorical="smokes", person="visitor", random_state=0).fit(frame)
    assert model.result_.found.columns == ["age", "spend", "smokes=false", "smokes=true"]
    counted = model.labels_ >= 0
    assert counted.sum() == 450
    predicted = model.predict(frame.drop(columns="visitor"))
    assert predicted.min() == 0
    assert predicted[counted].tolist() == model.labels_[counted].tolist()


def test_an_array_may_have_gaps_but_no_infinity():
    rows = np.where(np.eye(300, 3, dtype=bool), np.nan, ROWS)
    model = hm.KMeans(4, where="x2 > -100", random_state=0).fit(rows)
    assert model.labels_.tolist() == model.predict(rows).tolist()
    assert (model.labels_ < 0).tolist() == [at == 2 for at in range(300)]
    with pytest.raises(ValueError, match="infinity"):
        model.fit(np.nan_to_num(rows, nan=np.inf))


def test_an_arrow_table_is_a_frame():
    pyarrow = pytest.importorskip("pyarrow")
    for frame in (clinic(), pd.DataFrame(ROWS, columns=NAMES)):
        table = pyarrow.Table.from_pandas(frame)
        model = hm.KMeans(2, random_state=0).fit(table)
        assert model.result_.found == hm.KMeans(2, random_state=0).fit(frame).result_.found
        assert model.predict(table).tolist() == model.labels_.tolist()


def test_epsilon_makes_one_source_noisy():
    model = hm.KMeans(2, epsilon=4.0).fit(blobs(3000, 2, 2))
    assert (model.result_.run.protection.cap, model.size_margins_.min() > 0) == (4, True)
    with pytest.raises(hm.InputError, match="not both"):
        hm.KMeans(2, epsilon=1, exact=True).fit(ROWS)


def test_follow_takes_a_model_or_a_saved_result(tmp_path):
    frame = clinic()
    first = hm.KMeans(2, log="spend", categorical="sex", random_state=0).fit(frame)
    first.save(tmp_path / "first.json")
    later = frame[(frame["age"] > 50) | (frame.index % 4 == 0)]
    for earlier in (first, first.result_, tmp_path / "first.json"):
        model = hm.KMeans(follow=earlier).fit(later)
        assert model.labels_.tolist() == first.predict(later).tolist()
        assert model.cluster_sizes_[0] < model.cluster_sizes_[1]
    assert model.to_pandas("movement")["before"][0] == first.cluster_sizes_[0]
    with pytest.raises(hm.InputError, match="earlier selection"):
        hm.KMeans(follow=first, missing="drop").fit(later)
