//! Seeded property tests of the parsers of what people write in a spec.

mod cases;
mod endpoints;
mod location;
mod quantity;
mod schedule;
mod version;
