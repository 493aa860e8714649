"""Describing the pooled table: counts, means, quartiles and histograms, overall and by group."""
