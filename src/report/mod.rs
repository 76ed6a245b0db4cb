//! Text for people.

pub mod acls;
pub mod reference;
pub mod terminal;
