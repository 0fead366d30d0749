use callboard::atomic::{Attempt, assignment, plumbing};

fn main() {}
