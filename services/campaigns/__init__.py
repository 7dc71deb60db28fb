"""Campaigns: many viewers' lists in one file, and the audience for one video."""
