"""Plain, slow forms that the tests and benchmarks compare the package with."""
