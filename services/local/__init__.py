"""Everything on one machine: private Kafka and Redis servers, and the roles as child processes."""
