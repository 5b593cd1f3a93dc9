"""A module for each subject. A page is a function from a `Visit` to what its template shows."""
