"""Clustering under noise: survey, search and refine."""
