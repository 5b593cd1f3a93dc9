"""dbt Cloud: api speaks to it, runs reads one run, and harvest keeps the place."""
