"""`nextreel demo`: a sample catalogue, and simulated viewers who watch it."""
