//! The options of every command that computes. Add them with `#[command(flatten)]`.

use isobit::{Device, Error, Options};

use crate::outcome::usage;

#[derive(clap::Args, Debug)]
pub struct Placement {
    /// Where to compute: auto, cpu, or a name from `isobit devices` [default: $ISOBIT_DEVICE, or
    /// auto]
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,

    /// The most threads to use; 0 is one a core
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub threads: usize,
}

#[derive(clap::Args, Debug)]
pub struct Compute {
    #[command(flatten)]
    pub placement: Placement,

    /// Use faster elementary functions, within 4 ULP instead of 1
    #[arg(long)]
    pub relaxed: bool,
}

impl Placement {
    /// Opens the device.
    pub fn device(&self) -> anyhow::Result<Device> {
        match self.device.as_deref().map_or_else(Device::from_environment, Device::open) {
            Ok(device) => Ok(device.with_threads(self.threads)),
            Err(Error::Argument(message)) => Err(usage(message)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Compute {
    /// Opens the device.
    pub fn options(&self) -> anyhow::Result<Options> {
        Ok(Options { device: self.placement.device()?, relaxed: self.relaxed })
    }
}
