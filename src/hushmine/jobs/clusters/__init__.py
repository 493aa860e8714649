"""k-means and bisecting k-means on fixed blocks."""
