"""k-means and bisecting k-means on pooled totals, under noise or exact. Start at `program`."""
