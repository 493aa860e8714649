"""Apriori under noise: the same levels and candidates, with counts that are measured."""
