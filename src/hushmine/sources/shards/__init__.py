"""Where parsed parts are kept: in memory, in temporary files, or on Dask workers."""
