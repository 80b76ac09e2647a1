//! What we know of each CPU, compiled from `data/`.
