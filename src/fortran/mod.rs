//! PAPI's Fortran routines, each on top of a C call. include/papi.f90 declares them.

/// Defines routines under the four names that Fortran compilers may give each.
///
/// A routine that ends in `-> check` has a `check` argument between the others and the lengths of
/// its texts. Its body yields a return code, and may use `?` on the arguments.
macro_rules! routines {
    ($(
        $lower:ident $upper:ident($($arg:ident: $type:ty),* $(; $($length:ident),+)?)
        $(-> $check:ident)? $body:block
    )+) => {$(
        routines!(@one $lower $upper [$($arg: $type,)* $($check: Out,)? $($($length: Length,)+)?]
            [$($check)?] $body);
    )+};
    (@one $lower:ident $upper:ident $parameters:tt $check:tt $body:block) => {
        routines!(@named stringify!($lower), $parameters $check $body);
        routines!(@named concat!(stringify!($lower), "_"), $parameters $check $body);
        routines!(@named concat!(stringify!($lower), "__"), $parameters $check $body);
        routines!(@named stringify!($upper), $parameters $check $body);
    };
    (@named $name:expr, [$($parameter:tt)*] [$($check:ident)?] $body:block) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            #[allow(unused_unsafe, clippy::redundant_closure_call)]
            unsafe extern "C" fn routine($($parameter)*) {
                // SAFETY: Fortran passes each argument by address, as include/papi.f90 declares it.
                unsafe {
                    $(let Ok($check) = given($check) else { return };)?
                    let outcome = (|| -> Result<_, Code> { Ok($body) })();
                    $($check.set(outcome.unwrap_or_else(|code| code));)?
                    let _ = outcome;
                }
            }
        };
    };
}

/// Defines routines that have a C call's arguments, none of them a text, and then one for its result.
macro_rules! same_as_in_c {
    ($($lower:ident $upper:ident = $call:ident($($arg:ident),*);)+) => {
        routines! {$(
            $lower $upper($($arg: In),*) -> result { $call($(Parameter::of($arg)?),*) }
        )+}
    };
}

mod arguments;
mod events;
mod high_level;
mod library;
mod machine;
mod options;
mod sets;
