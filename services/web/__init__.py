"""The web app at `/`, and the routes that it adds to the API."""
