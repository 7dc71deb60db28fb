"""Faces people: the HTTP API and the command line."""
