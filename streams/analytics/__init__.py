"""Runs the join of lists and plays in the learner, and hands its results to the API."""
