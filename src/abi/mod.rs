//! The constants and records of PAPI 7.2's interface, which we present to C and use on another PAPI.
//! The C headers and Fortran includes are made from these.

// The headers use every constant, type and field, whether or not the library does.
#![allow(dead_code, non_camel_case_types, non_upper_case_globals)]

pub mod consts;
pub mod types;
