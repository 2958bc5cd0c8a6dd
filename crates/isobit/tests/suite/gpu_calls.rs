//! What makes a call on a GPU cheap: the pool of memory, and replays.

use isobit::gpu::{Api, Gpu};
use isobit::{DType, Device, Kernel, Options, RunOptions, Tensor};
use isobit_gpu::Replays;

use crate::support::*;

/// The same device with a pool that no other test uses, where the interface can make one.
#[allow(unsafe_code)]
fn with_own_pool(gpu: &Gpu) -> Option<Gpu> {
    // SAFETY: the queue stays open.
    (gpu.info().api == Api::OpenCl).then(|| unsafe { Gpu::from_opencl_queue(gpu.queue()) }.unwrap())
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn dropped_memory_is_used_again_up_to_a_limit() {
    for gpu in required_gpus().iter().filter_map(Device::gpu).filter_map(with_own_pool) {
        let gpu = gpu.with_memory(16 << 20);
        gpu.release_pool();
        drop(gpu.allocate(100_000).unwrap());
        assert_eq!(gpu.pooled_bytes(), 13 << 13, "the block has room to grow");
        let kept = [(13 << 13) + 1, 1000].map(|bytes| gpu.allocate(bytes).unwrap());
        assert_eq!(
            gpu.pooled_bytes(),
            13 << 13,
            "the block is too small for one, and too large for the other"
        );
        let again = gpu.allocate(104_000).unwrap();
        assert_eq!((again.size(), gpu.pooled_bytes()), (104_000, 0));
        drop((kept, again));
        drop([400_000; 5].map(|bytes| gpu.allocate(bytes).unwrap()));
        assert_eq!(gpu.pooled_bytes(), 2 * (13 << 15));
        let turn = || {
            [400_000; 2]
                .map(|bytes| gpu.allocate(bytes).unwrap())
                .map(|buffer| buffer.location(0..1))
        };
        assert_eq!(turn(), turn(), "a loop meets the same addresses");
        assert!(gpu.release_pool() && gpu.pooled_bytes() == 0);

        let lent = gpu.allocate(5000).unwrap();
        assert_ne!(lent.handle(), 0);
        drop(lent);
        assert_eq!(gpu.pooled_bytes(), 0, "the caller may still be using it on any queue");
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn a_replay_reads_new_data_and_follows_addresses_and_scalars() {
    let formula = "y = cummax(x * k) - max(x)";
    for device in required_gpus() {
        let options = Options { device: device.clone(), relaxed: false };
        let kernel = Kernel::unconfigured(&formula.parse().unwrap(), &["x", "k"], &options);
        let new = || Tensor::zeros(DType::F32, &[3000], device).unwrap();
        let mut x = new();
        let mut ys = [new(), new()];
        let bytes = kernel.scratch_size(&[(&x).into(), 1.0.into()], &[ys[0].view_mut()]).unwrap();
        // The pool's addresses would depend on other tests.
        let mut scratch = Tensor::zeros(DType::U8, &[bytes], device).unwrap();
        let mut random = Random::seeded(5);
        let before = Replays::replayed();
        for turn in 0..44 {
            let data: Vec<f32> = (0..3000).map(|_| random.uniform(-9.0, 9.0) as f32).collect();
            isobit::copy(&mut x.view_mut(), &(&data).into(), device).unwrap();
            let k = [0.5, -3.0][turn / 2 % 2];
            let y = &mut ys[turn % 2];
            let mut options =
                RunOptions { scratch: Some(scratch.view_mut()), ..RunOptions::default() };
            kernel.run_with(&[(&x).into(), k.into()], &mut [y.view_mut()], &mut options).unwrap();
            let wanted = values::<f32>(formula, &[("x", (&data).into()), ("k", k.into())]);
            assert!(y.to_vec::<f32>().unwrap() == wanted, "turn {turn}");
        }
        assert!(Replays::replayed() >= before + 12);
    }
}
