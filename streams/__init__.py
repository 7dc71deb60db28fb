"""Moves events: Kafka topics, Faust processors and Redis."""
