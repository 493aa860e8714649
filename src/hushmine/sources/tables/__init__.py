"""Chunks as rows of numbers."""
