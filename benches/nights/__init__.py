"""Benchmarks of nightly runs. Run each as `PYTHONPATH=benches python -m nights.NAME DATA WORK`."""
