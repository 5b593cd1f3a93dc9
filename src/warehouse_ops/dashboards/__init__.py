"""The "Pipeline health" dashboard, defined once for every BI tool."""
