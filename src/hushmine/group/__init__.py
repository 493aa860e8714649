"""Identity, roster, group key, approval and ledger."""
