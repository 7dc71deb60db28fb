{{- if .Values.monitoring.enabled }}
{{- $name := include "nextreel.name" . }}
{{- $labels := merge (include "nextreel.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  nextreel.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    {{- include "nextreel.rolePods" . | nindent 4 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      # The labels that the alerts and the dashboard go by.
      relabelings:
        - { targetLabel: job, replacement: nextreel }
        - { targetLabel: role, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component] }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{ .Files.Get "files/alerts.yaml" | fromYaml | toJson }}
{{- end }}
{{- end }}
