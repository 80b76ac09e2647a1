mod papi;

fn main() -> std::process::ExitCode {
    papi::dispatch().unwrap_or(std::process::ExitCode::FAILURE)
}
