"""From dbt's artifacts to the store: files finds them, artifacts reduces them, and loader sends them."""
