# Merge this into Argo CD's argocd-cm. Without it, a KafkaTest or a KafkaCanary is Healthy as soon as it is applied,
# whatever its status.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.kafkatest.dev_KafkaTest: &health |
    local status = obj.status
    if status == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local health = "Progressing"
    if status.reason == "Suspended" then
      health = "Suspended"
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and condition.type == "Stalled" then
        health = "Degraded"
      elseif condition.status == "True" and condition.type == "Ready" then
        health = "Healthy"
      end
    end
    return {status = health, message = status.message}
  resource.customizations.health.kafkatest.dev_KafkaCanary: *health
