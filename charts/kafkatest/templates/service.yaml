apiVersion: v1
kind: Service
metadata:
  name: {{ include "kafkatest.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkatest.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "kafkatest.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: http
