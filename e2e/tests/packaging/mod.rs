//! The chart, the image and the GitOps examples.

mod argocd;
mod chart;
mod gitops;
