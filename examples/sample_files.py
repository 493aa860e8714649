"""Write the demo's synthetic files into this folder, to try the manual's commands on."""

from pathlib import Path

from hushmine.demo.synthetic import write_baskets, write_patients

for site, name in enumerate(["north", "south", "west"]):
    patients, baskets = Path(f"{name}.csv"), Path(f"{name}-baskets.csv")
    if patients.exists() or baskets.exists():
        raise SystemExit(f"{patients} or {baskets} is already here. Use an empty folder.")
    write_patients(patients, site)
    write_baskets(baskets, site)
    print(f"Wrote {patients} and {baskets}, both synthetic.")
