"""A package, so that the fixture `keyed` stops its roles when these tests end."""
