"""Cohorts of viewers with like tastes, likes by language, and the lists that cross between them."""
