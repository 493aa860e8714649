"""Clusters and association rules of a pooled table, while every row stays home."""
