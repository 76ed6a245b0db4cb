//! Text for people.

pub mod reference;
pub mod terminal;
