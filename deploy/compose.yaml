# One machine, with Kafka and Redis included:
#   NEXTREEL_API_KEY=... docker compose -f deploy/compose.yaml up --build
name: nextreel

x-environment: &environment
  NEXTREEL_KAFKA_BROKERS: kafka:19092
  NEXTREEL_REDIS_URL: redis://redis:6379/0
  NEXTREEL_STORAGE_URL: /var/lib/nextreel/storage
  NEXTREEL_MEDIA_ROOTS: /media
  HF_HUB_OFFLINE: "1" # the model is in the image

x-role: &role
  image: nextreel:0.2.0
  pull_policy: never
  environment:
    <<: *environment
    NEXTREEL_HEALTH_PORT: "8000"
  volumes:
    - storage:/var/lib/nextreel
    - ${MEDIA_DIR:-media}:/media:ro
    - /tmp # on disk, and each container's own: it holds the catalogue's temporary files
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
    interval: 10s
    timeout: 5s
    start_period: 2m
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  api:
    <<: *role
    image: &slim nextreel:0.2.0-slim # without torch
    build: { context: .., dockerfile: deploy/Dockerfile, args: { VARIANT: slim } }
    command: [run, api]
    environment:
      <<: *environment
      NEXTREEL_HOST: 0.0.0.0
      NEXTREEL_API_KEY: ${NEXTREEL_API_KEY:?Set NEXTREEL_API_KEY to a long random text}
      NEXTREEL_READ_KEYS: ${NEXTREEL_READ_KEYS:-}
      NEXTREEL_WRITE_KEYS: ${NEXTREEL_WRITE_KEYS:-}
      NEXTREEL_TOKEN_KEYS: ${NEXTREEL_TOKEN_KEYS:-}
      NEXTREEL_EDITOR_KEYS: ${NEXTREEL_EDITOR_KEYS:-}
    ports: ["127.0.0.1:8000:8000"]
  processor:
    <<: *role
    image: *slim
    command: [run, processor]
  analyzer:
    <<: *role
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [run, analyzer]
  learner:
    <<: *role
    command: [run, learner]

  kafka:
    image: apache/kafka:4.3.2
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_MESSAGE_MAX_BYTES: "8454144"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 2s
      start_period: 1m
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 1m
    restart: unless-stopped

volumes:
  kafka:
  media:
  redis:
  storage:
