# Makes the samples' `kafka:9092` lead to the lab's first broker, which is a process and not a pod.
apiVersion: v1
kind: Service
metadata: {name: kafka, namespace: default}
spec:
  ports: [{name: kafka, port: 9092}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: kafka
  namespace: default
  labels: {kubernetes.io/service-name: kafka}
addressType: IPv4
ports: [{name: kafka, port: 19091}]
endpoints: [{addresses: [10.200.0.1]}]
