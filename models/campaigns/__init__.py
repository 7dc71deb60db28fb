"""Finds the viewers to tell about a video."""
