"""A package, so that the fixture `site` stops its roles when these tests end."""
