"""Three hospitals find patient segments that none sees alone. All the data is synthetic."""

import numpy as np
import polars as pl

import hushmine as hm

rng = np.random.default_rng(0)
COLUMNS = ["age", "bmi", "systolic", "glucose"]
SEGMENTS = np.array([[30, 22, 115, 85], [50, 34, 130, 155], [72, 26, 160, 100], [68, 20, 115, 88]])


def hospital(patients, segments):
    rows = SEGMENTS[rng.choice(segments, patients)] + rng.normal(0, [4, 1.5, 5, 7], (patients, 4))
    return pl.DataFrame(rows, schema=COLUMNS, orient="row")


sites = hm.Sites([hospital(900, [0, 1]), hospital(1500, [1, 2]), hospital(600, [2, 3])])
model = hm.KMeans(n_clusters=range(2, 9), scale=True, random_state=0).fit(sites)

protection = model.result_.run.protection
print(f"{len(model.cluster_centers_)} segments suggested, of stability {model.stability_:.2f}")
print(f"The result is {protection.kind}, at epsilon {protection.epsilon}")
print(model.to_polars("curve"))
print(model.to_polars("sizes"))
print(model.to_polars("centers"))
print("In standard deviations from the pooled mean:")
print(model.to_polars("profiles"))

newcomer = pl.DataFrame({"age": [52], "bmi": [33.0], "systolic": [128], "glucose": [149]})
print(f"A new patient belongs to segment {model.predict(newcomer)[0]}")

next_year = hm.Sites([hospital(900, [0, 1]), hospital(2100, [1, 2]), hospital(600, [2, 3])])
movement = hm.KMeans(follow=model, random_state=0).fit(next_year).to_polars("movement")
print("A year later, under the same numbers:")
print(movement.filter(figure="size"))
