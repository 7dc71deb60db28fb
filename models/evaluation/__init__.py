"""Replays a viewing log through the recommender and its baselines, and measures their lists."""
