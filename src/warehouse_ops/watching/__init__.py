"""`watch`: process runs dbt, command_line reads its options, and recording tells the store."""
