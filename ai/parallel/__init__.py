"""Running jobs on other processes: local ones, or a Dask cluster's."""
