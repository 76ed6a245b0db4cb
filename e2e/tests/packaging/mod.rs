//! The chart, the image and the GitOps examples.

mod argocd;
mod canary_alerts;
mod chart;
pub mod gitops;
