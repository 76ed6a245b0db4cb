//! The chart, the image and the GitOps examples.

mod chart;
mod gitops;
