//! Times formulas on arrays that already lie where the device wants them, for `benchmarks/`.
//!
//! Each line of standard input is a job, and gets a line with the seconds of one run. A job's fields
//! are separated by tabs: the device, the threads (0 for all), the formula, and the inputs, such as
//! `x=f32,4096x4096,0.1,2.1` (uniform in that range; `,T` after it transposes, and with `,N` the
//! numbers are the mean and the deviation of a normal distribution). The formulas `memset`
//! and `memcpy` time the system's or the driver's own. Results are checked against the CPU's
//! (if small, the scalar code's) before they are timed.

use std::collections::HashMap;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use isobit::{Argument, DType, Device, Isa, Kernel, Options, Tensor, View, ViewMut};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The array that `description` asks for, on the host.
fn random(name: &str, description: &str) -> Outcome<Tensor> {
    let [dtype, shape, low, high, ..] = description.split(',').collect::<Vec<_>>()[..] else {
        return Err(format!("`{description}` is not TYPE,SHAPE,LOW,HIGH").into());
    };
    let shape = shape.split('x').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
    let mut state = name.bytes().fold(1_u64, |seed, byte| seed * 131 + u64::from(byte));
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state ^ state >> 32) >> 11
    };
    let bits: Vec<u64> = (0..shape.iter().product::<u64>()).map(next).collect();
    let dtype = DType::from_name(dtype).ok_or("unknown type")?;
    let formula = if description.ends_with(",N") {
        format!("{dtype}({low} + {high} * sqrt(2.0) * erfinv((bits | 1) * 2.0**-52 - 1))")
    } else {
        format!("{dtype}({low} + ({high} - {low}) * (bits * 2.0**-53))")
    };
    Ok(isobit::evaluate(&formula, &[("bits", View::new(&bits, &shape)?.into())], &Device::cpu())?
        .remove(0))
}

/// The time of one call in the best of some batches, which last a few milliseconds each.
fn seconds(device: &Device, mut call: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
    let mut batch = |calls: u32| -> Outcome<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.finish()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    };
    batch(1)?;
    let calls = (4e-3 / batch(2)?).ceil() as u32;
    (0..9).try_fold(f64::INFINITY, |best, _| Ok(batch(calls)?.min(best)))
}

fn baseline(device: &Device, formula: &str, x: &Tensor) -> Outcome<f64> {
    if let (Some(gpu), Some((from, _))) = (device.gpu(), x.view().buffer()) {
        let to = gpu.allocate(from.size())?;
        return seconds(device, || Ok(gpu.copy((&to, 0), (from, 0), from.size())?));
    }
    let from = x.bytes().ok_or("not on the host")?;
    let mut to = vec![1; from.len()];
    let share = from.len().div_ceil(device.threads());
    let one = |(to, from): (&mut [u8], &[u8])| match formula {
        "memset" => black_box(to).fill(0),
        _ => black_box(to).copy_from_slice(from),
    };
    seconds(device, || {
        let mut parts = to.chunks_mut(share).zip(from.chunks(share));
        let own = parts.next();
        std::thread::scope(|scope| {
            parts.for_each(|part| _ = scope.spawn(|| one(part)));
            own.into_iter().for_each(one);
        });
        Ok(())
    })
}

fn job(line: &str, arrays: &mut HashMap<String, Tensor>) -> Outcome<f64> {
    let [name, threads, formula, ref inputs @ ..] = line.split('\t').collect::<Vec<_>>()[..] else {
        return Err("a job is DEVICE, THREADS, FORMULA and inputs".into());
    };
    let device = Device::open(name)?.with_threads(threads.parse()?);
    let inputs: Vec<_> =
        inputs.iter().filter_map(|&input| Some((input, input.split_once('=')?))).collect();
    let key =
        |input: &str| if device.gpu().is_some() { format!("{name} {input}") } else { input.into() };
    for &(input, (name, description)) in &inputs {
        if !arrays.contains_key(input) {
            arrays.insert(input.into(), random(name, description)?);
        }
        if !arrays.contains_key(&key(input)) {
            arrays.insert(key(input), arrays[input].view().to(&device)?);
        }
    }
    if formula.starts_with("mem") {
        return baseline(&device, formula, &arrays[&key(inputs[0].0)]);
    }
    let arguments = |key: &dyn Fn(&str) -> String| -> Outcome<Vec<Argument>> {
        let view = |input: &str| match arrays[&key(input)].view() {
            view if input.ends_with(",T") => view.permute(&[1, 0]),
            view => Ok(view),
        };
        inputs.iter().map(|input| Ok(view(input.0)?.into())).collect()
    };
    let names: Vec<_> = inputs.iter().map(|(_, (name, _))| *name).collect();
    let relaxed = false;
    let program = formula.parse()?;
    let kernel =
        |device: Device| Kernel::unconfigured(&program, &names, &Options { device, relaxed });
    let timed = kernel(device.clone());
    let resident = arguments(&key)?;
    let mut results = timed.evaluate(&resident)?;
    let is_small = inputs.iter().all(|input| arrays[input.0].layout().size() <= 1 << 16);
    let other = if is_small { Isa::SCALAR.into() } else { Device::cpu() };
    for (got, wanted) in
        results.iter().zip(kernel(other).evaluate(&arguments(&|input| input.into())?)?)
    {
        if got.view().to(&Device::cpu())?.bytes() != wanted.bytes() {
            return Err(format!("`{formula}` differs on {name}").into());
        }
    }
    let mut outputs: Vec<ViewMut> = results.iter_mut().map(Tensor::view_mut).collect();
    seconds(&device, || Ok(timed.run(&resident, &mut outputs)?))
}

fn main() -> Outcome<()> {
    let mut arrays = HashMap::new();
    for line in std::io::stdin().lines() {
        println!("{:e}", job(&line?, &mut arrays)?);
    }
    Ok(())
}
