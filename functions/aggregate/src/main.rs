//! The Lambda function behind the aggregate endpoint.

use std::process::ExitCode;

use fairlead_mount::AggregateMount;

fn main() -> ExitCode {
    fairlead_lambda::run::<AggregateMount>()
}
