//! `isobit devices`.

use isobit::Device;

use crate::outcome::{print, tell};

pub fn run() -> anyhow::Result<()> {
    for (name, opened) in Device::all() {
        match opened {
            Ok(device) => print(format_args!("{name:<11} {}", device.description()))?,
            Err(reason) => tell(format_args!("{name} cannot be used: {reason}")),
        }
    }
    Ok(())
}
