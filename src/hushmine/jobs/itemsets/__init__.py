"""Apriori, and association rules."""
