//! Measurements, which run alone and outside CI.

mod accuracy;
mod overhead;
mod speed;
