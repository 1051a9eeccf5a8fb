"""Benchmarks of whole jobs. Run one as `PYTHONPATH=benches python -m jobs.NAME DATA WORK`."""
