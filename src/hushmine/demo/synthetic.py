"""Synthetic patients and shopping baskets for the demo. None of it describes a real person."""

import csv
from pathlib import Path

import numpy as np

COLUMNS = ("age", "bmi", "systolic", "glucose")
_PROFILES = np.array([[29, 22, 114, 86], [47, 33, 128, 152], [71, 26, 158, 101], [66, 21, 117, 90]])
_SPREADS = np.array([4.5, 1.8, 6.0, 8.0])
PROFILES = len(_PROFILES)

_MEALS = [
    ["bread", "butter", "jam"],
    ["pasta", "tomatoes", "parmesan"],
    ["coffee", "milk"],
    ["tortillas", "beans", "salsa"],
]
_EXTRAS = ["apples", "eggs", "milk", "rice", "soap", "tea", "yogurt"]


def write_patients(path: Path, site: int) -> None:
    """Each site sees mostly one kind of patient, and one kind not at all."""
    random = np.random.default_rng([1, site])
    shares = np.roll([0.55, 0.3, 0.15, 0.0], site)
    kinds = random.choice(PROFILES, size=900 + 300 * site, p=shares)
    rows = _PROFILES[kinds] + random.normal(size=(len(kinds), len(COLUMNS))) * _SPREADS
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", *COLUMNS])
        writer.writerows(
            [f"S{site}-{at:04}", *row] for at, row in enumerate(rows.round(1).tolist())
        )


def write_baskets(path: Path, site: int) -> None:
    random = np.random.default_rng([2, site])
    appetite = np.roll([0.4, 0.3, 0.2, 0.1], site)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        for _ in range(1500 + 250 * site):
            meal = _MEALS[random.choice(len(_MEALS), p=appetite)]
            basket = [meal[0], *(item for item in meal[1:] if random.random() < 0.75)]
            basket += [item for item in _EXTRAS if random.random() < 0.12]
            if random.random() < 0.01:
                basket.append(f"local specialty {site + 1}")
            writer.writerow(dict.fromkeys(basket))
