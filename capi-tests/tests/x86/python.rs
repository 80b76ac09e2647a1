//! The Python package on a real kernel's driver, where its counters follow all of a process's threads.

use std::fs;

use capi_tests::{Run, root, scratch, target_dir};

use crate::SPR;

const PROGRAM: &str = r#"
import ctypes, threading, papirus
work = ctypes.CDLL("./work.so").work

def on_three_threads(milliseconds):
    go.release()
    later = threading.Thread(target=work, args=[milliseconds])
    later.start(), work(milliseconds), later.join(), earlier.join()

def is_near(found, truth, tolerance):
    assert abs(found / truth - 1) <= tolerance, result

too_many = [f"r{mask:02x}d1" for mask in range(1, 13)]
for names in (["PAPI_DP_OPS", "instructions", "ipc"], ["PAPI_DP_OPS", *too_many], ["topdown"]):
    go = threading.Semaphore(0)
    earlier = threading.Thread(target=lambda: go.acquire() and work(400))
    earlier.start()
    with papirus.count(*names) as result:
        on_three_threads(400)
    if "ipc" in names:
        is_near(result["PAPI_DP_OPS"], 9_600_000, 0), is_near(result["ipc"], 1.5, 0.01)
    elif "topdown" in names:
        is_near(result["retiring"], 40, 0.03), is_near(result["backend_bound"], 30, 0.03)
    else:
        is_near(result["PAPI_DP_OPS"], 9_600_000, 0.02)
        assert 0 < result.coverage("r01d1") < 1
"#;

#[test]
#[ignore = "run make test-x86"]
fn a_count_has_the_work_of_old_and_new_threads() {
    let dir = scratch();
    fs::write(dir.path().join("program.py"), PROGRAM).unwrap();
    // The guest gets Debian's interpreter, the part of its library that we use, and the package.
    let prepare = r#"cc -O2 -shared -fPIC -I$0/capi-tests/model $0/python/tests/declared_work.c -o work.so
        cp -r $1/lib/python3*/site-packages/papirus .
        /usr/bin/python3 -Sc 'import ctypes, os, sys, threading, papirus
print(*filter(None, (getattr(module, "__file__", None) for module in sys.modules.values())))'"#;
    let shell = Run::new("sh").args(["-ec", prepare]).arg(root()).arg(target_dir().join("python"));
    let modules = shell.dir(&dir).ok().stdout;
    let run = Run::new("/usr/bin/python3").args(["-S", "program.py"]).dir(&dir).guest(SPR);
    let library = modules.split_whitespace().filter(|path| path.starts_with("/usr/"));
    library.fold(run, Run::carrying).ok();
}
