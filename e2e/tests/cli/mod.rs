//! The commands.

mod attach;
mod reports;
mod run;
