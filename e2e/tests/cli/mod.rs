//! The commands.

mod attach;
mod note;
mod reports;
mod run;
