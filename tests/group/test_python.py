"""A real group through `hushmine.Group`, and through `compare`."""

import numpy as np
import pytest

import hushmine as hm
from tests.group.sites import COLUMNS, PASSPHRASE


def test_a_groups_data_set_stands_in_for_sites(willing):
    north, *others = willing
    willing.serve_here(*others)
    group = hm.Group.open(passphrase=PASSPHRASE, home=north.home)
    assert list(group.members) == ["north", "south", "west"]

    model = hm.KMeans(3, random_state=0, exact=True).fit(group.dataset("patients"))
    rehearsed = hm.KMeans(3, random_state=0, exact=True).fit(
        hm.Sites([site.patients for site in willing])
    )
    np.testing.assert_array_equal(model.cluster_centers_, rehearsed.cluster_centers_)
    assert model.feature_names_in_.tolist() == list(COLUMNS)
    assert model.labels_.tolist() == model.predict(north.patients).tolist()
    assert model.labels_.tolist() == model.predict(group.dataset("patients")).tolist()
    assert group.result(model.result_.attestation.job_id).inertia_ == model.inertia_

    found = hm.frequent_itemsets(group.dataset("prescriptions"), 0.1, exact=True)
    sites = hm.Sites([site.prescriptions for site in willing], layout="basket")
    assert found.to_pandas().equals(hm.frequent_itemsets(sites, 0.1, exact=True).to_pandas())


def test_refusals_are_exceptions(willing):
    north = willing.sites[0]
    with pytest.raises(hm.RefusedError, match="passphrase"):
        hm.Group.open(passphrase="wrong", home=north.home)
    patients = hm.Group.open(passphrase=PASSPHRASE, home=north.home).dataset("patients", timeout=1)
    with pytest.raises(hm.RefusedError, match="floor"):
        hm.KMeans(3, min_cell=1).fit(patients)
    with pytest.raises(hm.LostError, match="south"):
        hm.KMeans(3).fit(patients)


def test_compare_under_a_standing_approval(willing, at):
    north, *others = willing
    willing.serve_here(*others)
    runs = at(north, "compare", "--dataset", "patients", "-k", 3, "--exact", "--json").json["runs"]
    assert len(runs) == 4
