//! Facts about the running machine and process.
