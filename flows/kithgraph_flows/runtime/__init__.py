"""Prefect and Dask, and what they may see."""
