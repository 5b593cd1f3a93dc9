"""Local servers in place of outside services, for the tests and the benchmark."""
