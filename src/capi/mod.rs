//! PAPI's C interface.
