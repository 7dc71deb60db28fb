{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $name := include "nextreel.name" $ }}
# A rule with an empty `from` would let everyone in, so an empty list makes no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nextreel.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "nextreel.selector" $ | nindent 14 }}
      ports: [{ port: kafka }, { port: redis }]
    {{- with .metricsFrom }}
    - from: {{ toJson . }}
      ports: [{ port: http }]
    {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - podSelector:
            matchLabels:
              {{- include "nextreel.selector" $ | nindent 14 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with .apiFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-api
  labels:
    {{- include "nextreel.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nextreel.selector" $ | nindent 6 }}
      app.kubernetes.io/component: api
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{ port: http }]
{{- end }}
{{- end }}
{{- end }}
