"""What a video looks like. Nothing is imported here, so that each process loads only what it needs."""
