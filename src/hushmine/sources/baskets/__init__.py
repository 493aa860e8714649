"""Chunks as baskets of numbered items."""
