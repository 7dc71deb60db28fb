"""Finds videos by a text: in their titles, people, tags, descriptions and pictures."""
