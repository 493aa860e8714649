"""Files, frames, databases and Dask partitions, read into arrays."""
