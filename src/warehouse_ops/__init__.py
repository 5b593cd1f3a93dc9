"""The warehouse-ops command: a client of the dbt package's views and functions."""

__version__ = "0.2.0"
