//! What the library must leave alone in its host's process, on the real kernel.

use capi_tests::c;

#[test]
fn the_hosts_fork_handlers_may_wait_for_a_thread_that_calls_us() {
    c("host/fork_handlers").run().ok();
}
