"""Three shops learn what sells together, and what to offer next. All the data is synthetic."""

import numpy as np

import hushmine as hm

rng = np.random.default_rng(0)
STAPLES = ["bread", "milk", "eggs", "apples", "coffee", "rice"]
MEALS = [["pasta", "tomatoes", "parmesan"], ["tortillas", "beans", "salsa"], ["nori", "wasabi"]]


def basket(meals):
    staples = [item for item in STAPLES if rng.random() < 0.3]
    meal = MEALS[rng.choice(meals)] if rng.random() < 0.4 else []
    return staples + [item for item in meal if rng.random() < 0.85]


def shop(customers, meals):
    return [basket(meals) for _ in range(customers)]


# The third shop has never sold pasta, and still learns what goes with it.
sites = hm.Sites([shop(3000, [0, 1]), shop(5000, [0, 2]), shop(1000, [1, 2])])
found = hm.frequent_itemsets(sites, min_support="2%")
rules = found.rules(min_confidence=0.6, min_lift=2, max_consequents=1, non_redundant=True)

print(found, rules, sep="\n")
table = rules.to_polars(extended=True)
print(table.select("antecedents", "consequents", "confidence", "lift", "p_value").head(8))

carts = [["pasta", "milk"], ["beans", "salsa"], ["bread"]]
for cart, offers in zip(carts, rules.recommend(carts, top=2), strict=True):
    print(f"With {' and '.join(cart)}, offer {' and '.join(sorted(offers)) or 'nothing'}")
