"""A member's folder: its keys, state, ledger and results."""
