"""Where trials run: in threads, in packs on one device, or on a Dask cluster."""
