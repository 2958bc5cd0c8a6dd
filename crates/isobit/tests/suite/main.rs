//! One suite for every back end. It runs on each instruction set of this processor, and on the
//! devices that `ISOBIT_TEST_DEVICES` lists, such as `opencl,cuda`. One that cannot be opened fails.

mod allocations;
mod api;
mod complex;
mod elementwise;
mod exact;
mod fourier;
mod gaps;
mod generated;
mod gpu;
mod gpu_arguments;
mod gpu_calls;
mod gpu_folds;
mod gpu_streaming;
mod in_place;
mod interrupts;
mod lanes;
mod linalg;
mod long_formulas;
mod loops;
mod operators;
mod order;
mod products;
mod quick_folds;
mod random_views;
mod rearranging;
mod reductions;
mod skeletons;
mod subscripts;
mod support;
mod windows;
