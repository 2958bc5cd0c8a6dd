//! Known-answer tests for NVIDIA's instructions. Its FP64 tensor cores do add in an ascending chain of
//! fused multiply-adds, but do not promise to. Its instructions for bytes are exact, where they exist.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use isobit_ir::DType;
use isobit_ir::product::{Matrix, Order, Product, Scales};
use isobit_layout::Layout;
use isobit_math::DefaultRounding;

use super::GpuProduct;
use super::tiling::Instruction;
use crate::print::Target;
use crate::{Api, Error, Gpu, Region, Result, lock};

const SIZE: usize = 32;

/// Whether a product with an instruction gives the known answer.
type Test = fn(&Gpu, Instruction) -> Result<bool>;

/// The best instruction that the device has for operands of f64, or else of bytes, and that gives the
/// right bits. The first call for each waits for the queue.
pub fn best(gpu: &Gpu, operands: DType) -> Instruction {
    type Known = HashMap<(Api, usize, bool), Instruction>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let info = gpu.info();
    let is_f64 = operands == DType::F64;
    let (tried, test): (&[_], Test) = match info.api {
        Api::Cuda if is_f64 && info.f64 => (&[Instruction::Tensor], adds_in_a_chain),
        _ if is_f64 || !Target::of(gpu).has_ptx => return Instruction::Portable,
        _ => (&[Instruction::Tensor, Instruction::Dp4a], multiplies_bytes),
    };
    // On a device that lacks an instruction the kernel does not compile.
    let passes = |&instruction: &Instruction| test(gpu, instruction).unwrap_or(false);
    let find = || tried.iter().copied().find(passes).unwrap_or(Instruction::Portable);
    *lock(&KNOWN).entry((info.api, info.index, is_f64)).or_insert_with(find)
}

/// The bytes of the product of two square matrices, each with the type of its elements.
fn multiplied(
    gpu: &Gpu,
    instruction: Instruction,
    dtype: DType,
    operands: [(DType, &[u8]); 2],
) -> Result<Vec<u8>> {
    let shape = [SIZE as u64; 2];
    let layout = Layout::row_major(&shape).map_err(|error| Error::Other(error.to_string()))?;
    let [a, b, c, out] = [operands[0].0, operands[1].0, dtype, dtype]
        .map(|storage| Matrix::new(storage, layout.leaves(), &[], shape));
    let order = Order::Gemm;
    let sizes = Some([32, 32, 16, 4, 8]);
    let product =
        Product { dtype, order, conjugate: [false; 2], triangle: None, sizes, a, b, c, out };
    let product =
        GpuProduct::for_target(product.into(), Target::of(gpu), gpu.info().api, 1, |_| {
            instruction
        })?;
    if product.tiling.instruction != instruction {
        return Ok(Vec::new());
    }
    let mut got = vec![0; SIZE * SIZE * dtype.size()];
    let buffers = [gpu.upload(operands[0].1)?, gpu.upload(operands[1].1)?, gpu.upload(&got)?];
    let regions = buffers.each_ref().map(|buffer| Region { buffer, origin: 0 });
    let scales = Scales { alpha: [1.0, 0.0], beta: [0.0; 2] };
    // SAFETY: all the matrices are square and of one size, and have their types.
    unsafe { product.enqueue(gpu, scales, regions, regions[2], regions[2]) }?;
    gpu.read(&buffers[2], 0, &mut got)?;
    Ok(got)
}

fn random_bits(seed: usize) -> u64 {
    let seed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (seed ^ seed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// The factors of an element of the product of two square matrices, in order.
fn factors<'a, T: Copy>(
    a: &'a [T],
    b: &'a [T],
    element: usize,
) -> impl Iterator<Item = (T, T)> + 'a {
    let column = b[element % SIZE..].iter().step_by(SIZE);
    a[element / SIZE * SIZE..].iter().copied().zip(column.copied())
}

/// Numbers of either sign with all their bits. By `line`, their products are ordinary, spread over
/// many binades, subnormal or overflowing, or the numbers are subnormal themselves.
fn number(line: usize, seed: usize) -> f64 {
    let bits = random_bits(seed);
    let exponent = match line % 8 {
        3 => 1000 + (bits >> 52) % 64,
        4 => 508,
        5 => 1534,
        6 => 0,
        _ => 1023,
    };
    f64::from_bits(bits & !(0x7ff << 52) | exponent << 52)
}

fn adds_in_a_chain(gpu: &Gpu, instruction: Instruction) -> Result<bool> {
    let elements = 0..SIZE * SIZE;
    let a: Vec<_> = elements.clone().map(|index| number(index / SIZE, 2 * index)).collect();
    let b: Vec<_> = elements.clone().map(|index| number(index % SIZE, 2 * index + 1)).collect();
    let operands = [&a, &b].map(|numbers| (DType::F64, bytemuck::cast_slice(numbers)));
    let got = multiplied(gpu, instruction, DType::F64, operands)?;

    let _rounding = DefaultRounding::enter();
    let wanted = elements.map(|index| {
        let total = 0.0 + factors(&a, &b, index).fold(0.0, |sum, (a, b)| a.mul_add(b, sum));
        if total.is_nan() { 0x7ff8 << 48 } else { total.to_bits() }
    });
    Ok(wanted.flat_map(u64::to_le_bytes).eq(got))
}

fn multiplies_bytes(gpu: &Gpu, instruction: Instruction) -> Result<bool> {
    let elements = 0..SIZE * SIZE;
    let [a, b] = [0, 1].map(|own| {
        elements.clone().map(|index| (random_bits(2 * index + own) >> 56) as u8).collect::<Vec<_>>()
    });
    let got = multiplied(gpu, instruction, DType::I32, [(DType::U8, &a), (DType::I8, &b)])?;
    let term = |(a, b): (u8, u8)| i32::from(a) * i32::from(b as i8);
    let wanted = elements.map(|index| factors(&a, &b, index).map(term).sum::<i32>());
    Ok(wanted.flat_map(i32::to_le_bytes).eq(got))
}
