"""`make superset`: the bundle, imported into a real Superset and opened in a real browser."""
