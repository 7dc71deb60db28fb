{{- $name := include "nextreel.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
data:
  settings.toml: {{ toJson .Values.settings }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "nextreel.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
{{- if not .Values.apiKeySecret.name }}
{{- $key := .Values.apiKeySecret.key }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" $key "" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
data:
  {{ $key | quote }}: {{ $kept | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
{{- if not (or .Values.storage.url .Values.storage.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
  annotations:
    # Kafka keeps only days of plays, so the counts in the snapshots cannot be made again.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ ternary "ReadWriteOnce" "ReadWriteMany" .Values.trial.enabled }}]
  {{- with .Values.storage.className }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: { storage: {{ .Values.storage.size | quote }} }
{{- end }}
