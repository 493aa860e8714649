"""Write the files for the manual's two studies into this folder. All their rows are synthetic."""

import csv
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

# Four kinds of patient: each number's mean for every kind, and its spread within one.
NUMBERS = {
    "age": ([45, 58, 56, 60], 6),
    "trestbps": ([124, 146, 130, 132], 13),
    "chol": ([225, 230, 245, 330], 35),
    "thalach": ([162, 108, 132, 140], 15),
    "oldpeak": ([0.2, 0.9, 2.6, 0.6], 0.5),
}
# Each category's codes, and the usual one for every kind.
CATEGORIES = {
    "sex": ([0, 1], [1, 1, 1, 0]),
    "cp": ([1, 2, 3, 4], [2, 4, 4, 3]),
    "fbs": ([0, 1], [0, 1, 0, 0]),
    "restecg": ([0, 1, 2], [0, 1, 0, 2]),
    "exang": ([0, 1], [0, 1, 1, 0]),
    "slope": ([1, 2, 3], [1, 2, 3, 1]),
    "ca": ([0, 1, 2, 3], [0, 1, 2, 0]),
    "thal": ([3, 6, 7], [3, 7, 7, 3]),
}
DISEASE_RISK = np.array([0.2, 0.8, 0.85, 0.45])
# Each hospital's patients, its mark for a gap, and how often it skips a test.
HOSPITALS = [
    (303, "?", {"ca": 0.01}),
    (294, "-9", {"chol": 0.08, "slope": 0.65, "ca": 0.99, "thal": 0.9}),
    (123, "?", {"fbs": 0.6, "slope": 0.15, "ca": 0.95, "thal": 0.4}),
    (200, "?", {"trestbps": 0.28, "thalach": 0.27, "oldpeak": 0.28, "ca": 0.99, "thal": 0.8}),
]
# Three kinds of customer: their share, invoices, latest day of the week, and a line's quantity.
CUSTOMERS = [(0.45, 1, 1, 6), (0.4, 1, 6, 6), (0.15, 4, 6, 24)]


def hospital_lines(site):
    random = np.random.default_rng([3, site])
    patients, gap, skipped = HOSPITALS[site]
    kinds = random.choice(4, patients, p=np.roll([0.4, 0.25, 0.2, 0.15], site))
    columns = {}
    for name, (means, spread) in NUMBERS.items():
        columns[name] = random.normal(np.take(means, kinds), spread).round(int(spread < 1))
    for name, (codes, usual) in CATEGORIES.items():
        is_usual = random.random(patients) < 0.65
        columns[name] = np.where(is_usual, np.take(usual, kinds), random.choice(codes, patients))
    columns["num"] = (random.random(patients) < DISEASE_RISK[kinds]) * random.integers(
        1, 5, patients
    )
    if site == 2:
        columns["chol"][:] = 0  # It never measured cholesterol.
    spelled = "{:.1f}" if site == 0 else "{:g}"
    yield ["patient_id", *columns]
    for row in range(patients):
        cells = [
            gap if random.random() < skipped.get(name, 0) else spelled.format(values[row])
            for name, values in columns.items()
        ]
        yield [f"h{site + 1}-{row}", *cells]


def invoice_lines(site):
    random = np.random.default_rng([4, site])
    yield ["InvoiceNo", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID"]
    invoice = 500_000 + 10_000 * site
    for customer in range(12_000 + 1000 * site, 12_150 + 1000 * site):
        _, invoices, day, quantity = CUSTOMERS[random.choice(3, p=[one[0] for one in CUSTOMERS])]
        for _ in range(invoices + (random.random() < 0.1)):
            invoice += 1
            moment = datetime(2010, 12, 1, 9) + timedelta(days=day - int(random.integers(2)))
            known_as = "" if random.random() < 0.05 else f"{customer}.0"
            for item in random.choice(200, random.integers(5, 15), replace=False):
                sign = -1 if random.random() < 0.02 else 1  # A return.
                bought, price = sign * (1 + random.poisson(quantity)), 0.85 + item % 9
                yield [invoice, f"ITEM {item}", bought, moment, price, known_as]


FILES = {f"hospital{site + 1}.csv": hospital_lines(site) for site in range(len(HOSPITALS))}
FILES |= {f"shop{site + 1}.csv": invoice_lines(site) for site in range(3)}
STUDIES = ["heart.toml", "customers.toml"]

if taken := [name for name in [*FILES, *STUDIES] if Path(name).exists()]:
    raise SystemExit(f"{taken[0]} is already here. Use an empty folder.")
for name, lines in FILES.items():
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(lines)
for name in STUDIES:
    shutil.copy(Path(__file__).with_name(name), name)
print(f"Wrote {', '.join([*FILES, *STUDIES])}. The rows are synthetic.")
