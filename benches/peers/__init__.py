"""The programs that the benchmarks compare lexsub with."""
