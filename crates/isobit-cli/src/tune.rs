//! `isobit tune`: times tile sizes on a device, and saves the fastest.

use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use isobit::tuning::{self, Trial, Tuning};

use crate::compute::Placement;
use crate::outcome::{print, tell, usage};

#[derive(clap::Args, Debug)]
pub struct TuneArgs {
    /// What to tune: cpu, or a name from `isobit devices` [default: $ISOBIT_DEVICE, or cpu]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,

    /// The most threads to use; 0 is one a core
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,

    /// About how long to search at most
    #[arg(long, value_name = "S", default_value_t = 60.0)]
    seconds: f64,

    /// List every trial on standard error
    #[arg(long)]
    verbose: bool,
}

fn describe(trial: &Trial) -> String {
    let sizes = trial.sizes.map_or("the defaults".into(), tuning::show_sizes);
    format!("{} at {}: {:.1} GFLOP/s with {sizes}", trial.routine, trial.order, trial.rate / 1e9)
}

pub fn run(arguments: &TuneArgs) -> anyhow::Result<()> {
    let budget = Duration::try_from_secs_f64(arguments.seconds).ok().filter(|time| !time.is_zero());
    let budget = budget.ok_or_else(|| usage("--seconds must be a positive number"))?;
    let placement = Placement { device: arguments.device.clone(), threads: arguments.threads };
    let device = placement.device()?;
    let path =
        Tuning::path().context("there is no cache folder to save in; set ISOBIT_CACHE_DIR")?;

    let style = ProgressStyle::with_template("{bar:30} {elapsed} {msg}")?;
    let start = Instant::now();
    let bar = ProgressBar::new(budget.as_millis() as u64).with_style(style);
    let found = tuning::search(&device, budget, &mut |trial| {
        if arguments.verbose {
            bar.suspend(|| tell(describe(trial)));
        }
        bar.set_position(start.elapsed().as_millis() as u64);
        bar.set_message(describe(trial));
    });
    bar.finish_and_clear();

    let found = found?;
    let mut saved = Tuning::saved();
    found.iter().for_each(|[_, best]| saved.set(&device, best.routine, best.sizes));
    saved.save(&path).with_context(|| format!("cannot write {}", path.display()))?;
    for [usual, best] in &found {
        let gain =
            best.sizes.map(|_| format!(", {:.2} times the defaults", best.rate / usual.rate));
        print(describe(best) + &gain.unwrap_or_default())?;
    }
    tell(format_args!("saved in {}", path.display()));
    Ok(())
}
