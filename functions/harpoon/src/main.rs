//! The Lambda function behind the Harpoon endpoint.

use std::process::ExitCode;

use fairlead_host::HarpoonOnly;

fn main() -> ExitCode {
    fairlead_lambda::run::<HarpoonOnly>()
}
