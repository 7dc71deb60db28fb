apiVersion: v2
name: nextreel
description: A streaming recommender for video platforms, on Kafka, Faust, FAISS and Redis
type: application
version: 0.2.0
appVersion: 0.2.0
annotations:
  licenses: Apache-2.0
