# Watches every broker all the time. `kubectl get kafkacanaries` shows what it sees.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaCanary
metadata:
  name: prod
spec:
  cluster:
    bootstrapServers: kafka:9092
