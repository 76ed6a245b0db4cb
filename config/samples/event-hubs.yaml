# Follows the vendor's documentation, and has not been run against it.
# The event hub must exist, on the Standard tier or above.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: event-hubs
spec:
  cluster:
    bootstrapServers: example.servicebus.windows.net:9093
    tls: {}
    sasl:
      mechanism: PLAIN
      username: $ConnectionString
      password: {secret: kafkatest-event-hubs, key: connection-string}
  topic:
    name: kafkatest
  load: {rate: 500, duration: 1m}
  producer:
    config: {socket.keepalive.enable: true, metadata.max.age.ms: 180000, request.timeout.ms: 60000}
  consumer:
    assign: true
    config: {socket.keepalive.enable: true, metadata.max.age.ms: 180000}
