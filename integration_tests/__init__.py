"""The example dbt project, and the tests, demo and benchmark that drive it."""
