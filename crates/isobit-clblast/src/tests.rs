//! The exported symbols, on each OpenCL device that `ISOBIT_TEST_DEVICES` names.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use cl3::event::{release_event, wait_for_events};
use isobit::gpu::{Api, Buffer, Gpu};
use isobit::{Device, f16};

use crate::status::Status::{self, *};

type Event = *mut *mut c_void;

#[rustfmt::skip]
unsafe extern "C" {
    fn CLBlastHaxpy(n: usize, alpha: f16, x: usize, x_at: usize, incx: usize, y: usize, y_at: usize, incy: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastSaxpy(n: usize, alpha: f32, x: usize, x_at: usize, incx: usize, y: usize, y_at: usize, incy: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastSaxpyBatched(n: usize, alphas: &[f32; 2], x: usize, x_at: &[usize; 2], incx: usize, y: usize, y_at: &[usize; 2], incy: usize, count: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastScnrm2(n: usize, result: usize, at: usize, x: usize, x_at: usize, incx: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastiSamin(n: usize, result: usize, at: usize, x: usize, x_at: usize, incx: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastSrotg(a: usize, a_at: usize, b: usize, b_at: usize, c: usize, c_at: usize, s: usize, s_at: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastStpsv(layout: i32, uplo: i32, trans: i32, diag: i32, n: usize, a: usize, a_at: usize, x: usize, x_at: usize, incx: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastSomatcopy(layout: i32, trans: i32, m: usize, n: usize, alpha: f32, a: usize, a_at: usize, lda: usize, b: usize, b_at: usize, ldb: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastSgemmStridedBatched(layout: i32, trans: i32, transb: i32, m: usize, n: usize, k: usize, alpha: f32, a: usize, a_at: usize, lda: usize, a_stride: usize, b: usize, b_at: usize, ldb: usize, b_stride: usize, beta: f32, c: usize, c_at: usize, ldc: usize, c_stride: usize, count: usize, queue: &usize, event: Event) -> Status;
    fn CLBlastSim2col(mode: i32, channels: usize, h: usize, w: usize, kh: usize, kw: usize, ph: usize, pw: usize, sh: usize, sw: usize, dh: usize, dw: usize, a: usize, a_at: usize, b: usize, b_at: usize, queue: &usize, event: Event) -> Status;
}

/// Runs a test with each device and its queue.
fn on_each(test: impl Fn(&Gpu, &usize)) {
    // One at a time, so that no other test leaves a block in the pool while `upload` runs.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut names = isobit_testing::device_names();
    names.retain(|name| name.starts_with(Api::OpenCl.name()));
    assert!(!names.is_empty(), "ISOBIT_TEST_DEVICES names no OpenCL device");
    for name in names {
        let device = Device::open(&name).unwrap();
        test(device.gpu().unwrap(), &device.gpu().unwrap().queue());
    }
}

fn upload(gpu: &Gpu, numbers: &[f32]) -> (Buffer, usize) {
    let bytes: Vec<_> = numbers.iter().flat_map(|x| x.to_ne_bytes()).collect();
    // The routines ask OpenCL for a buffer's size, and a block from the pool may be larger.
    gpu.release_pool();
    let buffer = gpu.upload(&bytes).unwrap();
    let handle = buffer.handle();
    (buffer, handle)
}

fn download((buffer, _): &(Buffer, usize)) -> Vec<f32> {
    let mut bytes = vec![0; buffer.size() as usize];
    buffer.gpu().read(buffer, 0, &mut bytes).unwrap();
    bytes.as_chunks().0.iter().map(|&word| f32::from_ne_bytes(word)).collect()
}

#[test]
fn sizes_and_the_queue_are_checked_without_a_device() {
    let axpy = |n| unsafe { CLBlastSaxpy(n, 1.0, 0, 0, 1, 0, 0, 1, &0, null_mut()) };
    assert_eq!(
        [0, usize::MAX, 1].map(axpy),
        [InvalidDimension, InvalidDimension, InvalidCommandQueue]
    );
}

#[test]
#[ignore = "needs an OpenCL device in ISOBIT_TEST_DEVICES"]
fn a_fault_is_a_status_and_writes_nothing() {
    on_each(|gpu, queue| unsafe {
        let (x, y) = (upload(gpu, &[1.0; 4]), upload(gpu, &[2.0; 4]));
        let axpy = |n, x, at, inc| CLBlastSaxpy(n, 1.0, x, at, inc, y.1, 0, 1, queue, null_mut());
        assert_eq!(axpy(4, 0, 0, 1), InvalidVectorX);
        assert_eq!(axpy(4, x.1, 0, 0), InvalidIncrementX);
        for (n, at, inc) in
            [(5, 0, 1), (4, 1, 1), (1, usize::MAX, 1), (3, 0, 1 << 63), (4, 2, usize::MAX)]
        {
            assert_eq!(axpy(n, x.1, at, inc), InsufficientMemoryX, "{n} from {at} by {inc}");
        }
        let copy = |layout, lda, ldb| {
            CLBlastSomatcopy(layout, 111, 2, 2, 1.0, x.1, 0, lda, y.1, 0, ldb, queue, null_mut())
        };
        assert_eq!(
            [copy(100, 2, 2), copy(101, 1, 2), copy(102, 2, 3)],
            [InvalidValue, InvalidLeadDimA, InsufficientMemoryB]
        );
        let batch = |count| {
            CLBlastSaxpyBatched(
                2,
                &[1.0; 2],
                x.1,
                &[0, 2],
                1,
                y.1,
                &[0, 3],
                1,
                count,
                queue,
                null_mut(),
            )
        };
        assert_eq!([batch(0), batch(2)], [InvalidBatchCount, InsufficientMemoryY]);
        let strided = |stride| {
            CLBlastSgemmStridedBatched(
                101,
                111,
                111,
                1,
                1,
                1,
                1.0,
                x.1,
                0,
                1,
                0,
                x.1,
                0,
                1,
                0,
                0.0,
                y.1,
                0,
                1,
                stride,
                3,
                queue,
                null_mut(),
            )
        };
        assert_eq!(
            [2, 1 << 63, 0].map(strided),
            [InsufficientMemoryC, InsufficientMemoryC, InvalidValue]
        );
        let im2col = |channels, stride| {
            CLBlastSim2col(
                151,
                channels,
                2,
                2,
                2,
                2,
                1,
                0,
                stride,
                1,
                1,
                1,
                x.1,
                0,
                y.1,
                0,
                queue,
                null_mut(),
            )
        };
        assert_eq!(
            [im2col(1, 0), im2col(1 << 62, 1), im2col(1, 1)],
            [InvalidDimension, InvalidDimension, InsufficientMemoryB]
        );
        assert_eq!(download(&y), [2.0; 4]);
    });
}

#[test]
#[ignore = "needs an OpenCL device in ISOBIT_TEST_DEVICES"]
fn vectors_walk_backwards_and_the_event_ends_with_the_work() {
    on_each(|gpu, queue| unsafe {
        let x = upload(gpu, &[1.0, 2.0, 3.0]);
        let y = upload(gpu, &[10.0; 4]);
        let mut event = null_mut();
        assert_eq!(CLBlastSaxpy(3, 2.0, x.1, 2, usize::MAX, y.1, 1, 1, queue, &mut event), Success);
        wait_for_events(&[event]).unwrap();
        release_event(event).unwrap();
        assert_eq!(download(&y), [10.0, 16.0, 14.0, 12.0]);

        let halves = upload(gpu, &[f32::from_bits(0x3c00_3c00)]);
        assert_eq!(
            CLBlastHaxpy(1, f16::from_f32(3.0), halves.1, 0, 1, halves.1, 1, 1, queue, null_mut()),
            Success
        );
        assert_eq!(download(&halves)[0].to_bits(), 0x4400_3c00);
    });
}

#[test]
#[ignore = "needs an OpenCL device in ISOBIT_TEST_DEVICES"]
fn results_go_to_their_offsets() {
    on_each(|gpu, queue| unsafe {
        let x = upload(gpu, &[3.0e37, 0.0, 2.0e37, 4.0e37]);
        let result = upload(gpu, &[-1.0; 4]);
        assert_eq!(CLBlastiSamin(2, result.1, 1, x.1, 0, 2, queue, null_mut()), Success);
        let z = upload(gpu, &[3.0, 4.0].map(|x| x * (1_u128 << 100) as f32));
        assert_eq!(CLBlastScnrm2(1, result.1, 1, z.1, 0, 1, queue, null_mut()), Success);
        assert_eq!(download(&result), [-1.0, f32::from_bits(1), (5_u128 << 100) as f32, -1.0]);
    });
}

#[test]
#[ignore = "needs an OpenCL device in ISOBIT_TEST_DEVICES"]
fn routines_that_clblast_lacks_work() {
    on_each(|gpu, queue| unsafe {
        let all = upload(gpu, &[4.0, 3.0, 0.0, 0.0]);
        assert_eq!(
            CLBlastSrotg(all.1, 0, all.1, 1, all.1, 2, all.1, 3, queue, null_mut()),
            Success
        );
        assert_eq!(download(&all), [5.0, 0.6, 0.8, 0.6]);
        let a = upload(gpu, &[2.0, 1.0, 4.0]);
        let x = upload(gpu, &[2.0, 9.0]);
        assert_eq!(
            CLBlastStpsv(101, 122, 111, 131, 2, a.1, 0, x.1, 0, 1, queue, null_mut()),
            Success
        );
        assert_eq!(download(&x), [1.0, 2.0]);
    });
}

#[test]
#[ignore = "needs an OpenCL device in ISOBIT_TEST_DEVICES"]
fn batches_have_their_own_factors_and_places() {
    on_each(|gpu, queue| unsafe {
        let (x, y) = (upload(gpu, &[1.0, 2.0, 3.0, 4.0]), upload(gpu, &[0.0; 4]));
        assert_eq!(
            CLBlastSaxpyBatched(
                2,
                &[2.0, -1.0],
                x.1,
                &[0, 2],
                1,
                y.1,
                &[2, 0],
                1,
                2,
                queue,
                null_mut()
            ),
            Success
        );
        assert_eq!(download(&y), [-3.0, -4.0, 2.0, 4.0]);
        let status = CLBlastSgemmStridedBatched(
            101,
            111,
            111,
            1,
            1,
            2,
            1.0,
            x.1,
            0,
            2,
            2,
            x.1,
            0,
            1,
            0,
            1.0,
            y.1,
            0,
            1,
            3,
            2,
            queue,
            null_mut(),
        );
        assert_eq!((status, download(&y)), (Success, vec![2.0, -4.0, 2.0, 15.0]));
    });
}

#[test]
#[ignore = "needs an OpenCL device in ISOBIT_TEST_DEVICES"]
fn a_command_that_the_driver_terminates_is_a_status() {
    use cl3::command_queue::{self as queues, CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE};
    use cl3::event::{create_user_event, set_user_event_status};

    on_each(|gpu, shared| unsafe {
        let [context, device] = [CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE]
            .map(|which| isize::from(queues::get_command_queue_info(*shared as _, which).unwrap()));
        // A queue of its own, so that the failure reaches no other test.
        #[allow(deprecated)]
        let queue = queues::create_command_queue(context as _, device as _, 0).unwrap() as usize;
        let numbers = upload(gpu, &[3.0, 4.0, 0.0, 0.0]);
        let buffer = numbers.1;
        let rotg = || CLBlastSrotg(buffer, 0, buffer, 1, buffer, 2, buffer, 3, &queue, null_mut());
        // The first call compiles, so that the second is on the queue before the failure.
        assert_eq!(rotg(), Success);
        let before = download(&numbers);

        let doomed = create_user_event(context as _).unwrap();
        queues::enqueue_marker_with_wait_list(queue as _, 1, &raw const doomed).unwrap();
        let doomed = doomed as usize;
        let status = std::thread::scope(|scope| {
            scope.spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(500));
                set_user_event_status(doomed as _, -5).unwrap();
            });
            rotg()
        });
        // A driver may also go on with the later commands, and then the result is right.
        match status {
            Success => assert_eq!(download(&numbers)[0], before[0].hypot(before[1])),
            _ => assert_eq!(status, UnknownError),
        }
    });
}
