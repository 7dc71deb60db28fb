# docs/kubernetes.md explains these.

image:
  # Build both variants of deploy/Dockerfile, and push them to your registry.
  repository: nextreel
  tag: "" # the chart's appVersion
  # The API and the processor run the image without torch, whose tag ends in this. Empty gives them the full one.
  slimSuffix: -slim
  pullPolicy: IfNotPresent
  pullSecrets: []
  # False if the image was built without its model, or the `encoder` setting names another.
  hasModel: true

# The prefix of topics, consumer groups and Redis keys.
prefix: nextreel

kafka:
  brokers: kafka:9092

redis:
  url: redis://redis:6379/0
  # For a URL that holds a password. When it has a name, `url` is not used.
  urlSecret: { name: "", key: url }

# Without a name, the chart makes a Secret with a random key, and keeps it through upgrades.
apiKeySecret: { name: "", key: api-key }

# Secret settings, each as { name: SECRET, key: KEY }. Each reaches only the roles that use it.
#   kafka_password (for OAuth, the client's secret)    every role
#   schema_registry_password                           the processor
#   admin_keys, read_keys, write_keys, token_keys      the API
#   editor_keys                                        the API
secretSettings: {}

# Secrets whose keys become environment variables of every role, such as S3's keys.
environmentSecrets: []

# Any other setting that is not secret: the text of a TOML file, as in `--set-file settings=nextreel.toml`.
settings: ""

# Snapshots, backups and previews, which every role must reach: an s3:// URL, or else a shared volume.
storage:
  url: ""
  existingClaim: ""
  className: ""
  size: 20Gi

# For every role: certificates, or the media that uploads point into.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Each role also takes environmentSecrets of its own, nodeSelector, tolerations, affinity, podAnnotations and podLabels.
api:
  replicas: 2
  # On CPU. `replicas` is then the least.
  autoscaling: { enabled: true, maxReplicas: 10, cpuPercent: 70 }
  resources:
    requests: { cpu: "1", memory: 1Gi }
    limits: { memory: 4Gi }

processor:
  replicas: 2
  # On lag, where KEDA is installed. Replicas beyond the number of partitions stay idle.
  autoscaling: { enabled: true, maxReplicas: 12, lagPerReplica: 20000 }
  resources:
    requests: { cpu: 500m, memory: 1Gi }
    limits: { memory: 3Gi }

analyzer:
  replicas: 1
  # On the uploads that wait, where KEDA is installed.
  autoscaling: { enabled: true, maxReplicas: 6, lagPerReplica: 20 }
  resources:
    requests: { cpu: "1", memory: 2Gi }
    limits: { memory: 4Gi }

# Always one replica.
learner:
  resources:
    requests: { cpu: "1", memory: 2Gi }
    limits: { memory: 4Gi }

service:
  type: ClusterIP
  port: 8000
  annotations: {}

serviceAccount:
  annotations: {}

keda:
  # Kafka's addresses as KEDA reaches them from its own namespace. By default they are `kafka.brokers`,
  # with this release's namespace added to a name that has no dot.
  brokers: ""
  # The name of a TriggerAuthentication, for a Kafka with SASL or TLS.
  authentication: ""

networkPolicy:
  enabled: true
  # Who may call the API: by default, pods of this namespace.
  apiFrom:
    - podSelector: {}
  # Who may read every role's metrics: Prometheus and KEDA.
  metricsFrom:
    - namespaceSelector:
        matchExpressions:
          - { key: kubernetes.io/metadata.name, operator: In, values: [monitoring, keda] }
  # Egress rules. With any, all other outgoing traffic but DNS and the release's own is refused.
  egress: []

monitoring:
  # A PodMonitor and a PrometheusRule, where the Prometheus operator is installed, and a dashboard's ConfigMap.
  enabled: true
  # The labels that your Prometheus selects these by.
  labels: {}

# One Kafka and one Redis inside the release, with no passwords and no copies, and one replica of each role.
trial:
  enabled: false
  kafkaImage: apache/kafka:4.3.2
  redisImage: redis:8
  size: 10Gi
