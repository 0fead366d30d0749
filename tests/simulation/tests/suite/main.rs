//! The seeds that continuous integration runs, and the simulation itself as its users see it.

mod manual;
mod pushes;
mod seeds;
mod world;
