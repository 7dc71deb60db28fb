"""Joins served lists with the plays that came of them, and reports on the result."""
