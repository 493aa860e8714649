"""Clustering on exact totals."""
