//! The commands.

mod attach;
mod finish;
mod note;
mod reports;
mod run;
mod sandbox;
