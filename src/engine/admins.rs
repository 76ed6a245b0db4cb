//! One thread's admin clients: one for each cluster that the thread has made a request to.

use std::sync::Arc;

use crate::kafka::{Admin, Clients};

#[derive(Default)]
pub struct Admins(Vec<(Arc<dyn Clients>, Box<dyn Admin>)>);

impl Admins {
    pub fn of(&mut self, cluster: &Arc<dyn Clients>) -> &mut dyn Admin {
        let known = self.0.iter().position(|(known, _)| Arc::ptr_eq(known, cluster));
        let index = known.unwrap_or_else(|| {
            self.0.push((cluster.clone(), cluster.admin()));
            self.0.len() - 1
        });
        self.0[index].1.as_mut()
    }
}
