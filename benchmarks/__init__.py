"""Timings beside the peers. Run `python3 run.py bench`."""
