"""Commands that arrive with `dbt deps`, and run in the user's dbt environment."""
