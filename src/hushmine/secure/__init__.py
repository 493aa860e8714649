"""Secure sums, the threshold test and the collusion audit."""
