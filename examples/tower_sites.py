"""Three phone companies choose shared tower sites across the date line. The data is synthetic."""

import numpy as np
import polars as pl

import hushmine as hm

rng = np.random.default_rng(0)
VILLAGES = np.array([[-16.8, 179.99], [-16.5, 179.4], [-17.2, -179.0], [-16.1, -179.6]])


def customers(count):
    lat, lon = rng.normal(rng.choice(VILLAGES, count), 0.03).T
    return pl.DataFrame({"lat": lat, "lon": (lon + 180) % 360 - 180})


companies = [customers(4000), customers(2500), customers(800)]
model = hm.KMeans(n_clusters=4, distance="geo", random_state=0).fit(hm.Sites(companies))

print(model.to_polars("centers"))
kilometers = model.transform(companies[0]).min(axis=1)
print(f"{np.mean(kilometers < 10):.0%} of the first company's customers are within 10 km of a site")
