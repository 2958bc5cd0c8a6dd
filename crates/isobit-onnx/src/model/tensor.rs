//! The tensors in a model: raw, typed, sparse, or in external files.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit::layout::Shape;
use isobit::{Constant, DType, Device, Layout, Tensor};

use super::files::{ExternalFiles, Mapped};
use super::messages::{Unread, entry};
use super::wire::{each_field, find_message, find_text};
use crate::error::{Error, ErrorKind, Result, fail};
use crate::known::{Known, MOST_FOLDED};

/// The most axes, as in NumPy.
const MOST_AXES: usize = 64;
/// The most bytes that a model's sparse tensors fill, all together.
const MOST_SPARSE_BYTES: u64 = 1 << 31;
/// The bytes from which a misaligned matrix is not copied. Such a one is packed or gathered from, so
/// its pages need not stay in memory, as a copy's would.
const LEAST_MISALIGNED: usize = 128 << 10;

/// ONNX's types in the order of their numbers, from 1.
const TYPES: &[std::result::Result<DType, &str>] = &[
    Ok(DType::F32),
    Ok(DType::U8),
    Ok(DType::I8),
    Ok(DType::U16),
    Ok(DType::I16),
    Ok(DType::I32),
    Ok(DType::I64),
    Err("string"),
    Ok(DType::Bool),
    Ok(DType::F16),
    Ok(DType::F64),
    Ok(DType::U32),
    Ok(DType::U64),
    Err("complex64"),
    Err("complex128"),
    Ok(DType::BF16),
    Err("float8e4m3fn"),
    Err("float8e4m3fnuz"),
    Err("float8e5m2"),
    Err("float8e5m2fnuz"),
    Err("uint4"),
    Err("int4"),
    Err("float4e2m1"),
    Err("float8e8m0"),
    Err("uint2"),
    Err("int2"),
];

/// The type with ONNX's number.
pub fn dtype_of(code: i64) -> Result<DType> {
    match usize::try_from(code).ok().and_then(|code| TYPES.get(code.checked_sub(1)?)) {
        Some(Ok(dtype)) => Ok(*dtype),
        Some(Err(name)) => fail!(Unsupported, "the type {name} is not supported"),
        None => fail!(Unsupported, "the type number {code} is not supported"),
    }
}

/// A tensor that a model holds.
#[derive(Clone)]
pub enum Initializer {
    Known(Known),
    Weight(Constant),
}

impl Initializer {
    /// A copy of elements in C order, which fill the shape.
    pub fn copied(dtype: DType, shape: &[u64], bytes: &[u8]) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        if layout.size() <= MOST_FOLDED {
            return Ok(Self::Known(Known::from_bytes(dtype, shape, bytes)));
        }
        let mut tensor = Tensor::unfilled(dtype, layout, &Device::cpu())?;
        tensor.bytes_mut().expect("it is on the host").copy_from_slice(bytes);
        Ok(Self::Weight(Constant::new(tensor)?))
    }

    pub fn bytes(&self) -> u64 {
        match self {
            Self::Known(known) => (known.words.len() * known.dtype.size()) as u64,
            Self::Weight(weight) => {
                weight.view().layout().size() * weight.view().dtype().size() as u64
            }
        }
    }

    pub fn into_known(self) -> Result<Known> {
        match self {
            Self::Known(known) => Ok(known),
            Self::Weight(weight) => Known::read(&weight.view(), &Device::cpu()),
        }
    }
}

/// The name of a tensor.
pub fn tensor_name(message: Unread<'_>) -> Result<&str> {
    find_text(message, 8)
}

/// The name of a sparse tensor, which is that of its values.
pub fn sparse_tensor_name(message: Unread<'_>) -> Result<&str> {
    tensor_name(find_message(message, 1)?.unwrap_or(&[]))
}

/// The shape in the field with this number, and the bytes of its elements.
fn shape_of(message: Unread, wanted: u64, dtype: DType) -> Result<(Shape, usize)> {
    let mut extents = Vec::new();
    each_field(message, &mut |number, field| match number == wanted {
        true => field.each_int(|extent| extents.push(extent)),
        false => Ok(()),
    })?;
    if extents.len() > MOST_AXES {
        fail!(Model, "it has {} axes; the limit is {MOST_AXES}", extents.len());
    }
    let shape: Option<Shape> = extents.iter().map(|&extent| extent.try_into().ok()).collect();
    let size = shape.as_ref().and_then(|shape| Layout::row_major(shape).ok());
    let bytes = size.and_then(|layout| layout.size().checked_mul(dtype.size() as u64));
    match (shape, bytes.and_then(|bytes| bytes.try_into().ok())) {
        (Some(shape), Some(bytes)) => Ok((shape, bytes)),
        _ => fail!(Model, "its shape {extents:?} is not possible"),
    }
}

/// Reads the tensors of one model.
#[derive(Default)]
pub struct TensorReader {
    /// The model's own file, if its tensors may stay there.
    pub file: Option<Mapped>,
    pub external: ExternalFiles,
    pub sparse_bytes: u64,
}

impl TensorReader {
    pub fn dense(&mut self, message: Unread) -> Result<Initializer> {
        let mut code = 0;
        each_field(message, &mut |number, field| {
            match number {
                2 => code = field.int()?,
                3 => fail!(Unsupported, "a tensor in segments is not supported"),
                _ => {}
            }
            Ok(())
        })?;
        let dtype = dtype_of(code)?;
        let (shape, len) = shape_of(message, 1, dtype)?;
        let mut raw = None;
        let mut typed = Vec::new();
        let mut entries = Vec::new();
        let mut is_external = false;
        each_field(message, &mut |number, field| {
            use DType::*;
            match (number, dtype) {
                (4, F32) | (10, F64) => typed.extend_from_slice(field.floats(dtype.size())?),
                (5, I8 | U8 | I16 | U16 | I32 | Bool | F16 | BF16) | (7, I64) | (11, U32 | U64) => {
                    field.each_int(|int| typed.extend(&int.to_le_bytes()[..dtype.size()]))?
                }
                (9, _) => raw = Some(field.bytes()?),
                (13, _) => entries.push(entry(field)?),
                (14, _) => is_external = field.int()? == 1,
                _ => {}
            }
            Ok(())
        })?;
        if is_external {
            let (file, range) = self.external_range(&entries, len)?;
            return in_file(&file, range, dtype, &shape);
        }
        let bytes = raw.filter(|raw| !raw.is_empty()).unwrap_or(&typed);
        if bytes.len() != len {
            let name = dtype.numpy_name();
            fail!(
                Model,
                "it is {name} {shape:?}, which takes {len} bytes, but it has {}",
                bytes.len()
            );
        }
        match &self.file {
            Some(file) if file.bytes().as_ptr_range().contains(&bytes.as_ptr()) => {
                let start = bytes.as_ptr().addr() - file.bytes().as_ptr().addr();
                in_file(file, start..start + len, dtype, &shape)
            }
            _ => Initializer::copied(dtype, &shape, bytes),
        }
    }

    fn external_range(
        &mut self,
        entries: &[(String, String)],
        len: usize,
    ) -> Result<(Mapped, Range<usize>)> {
        let find = |key: &str| entries.iter().rfind(|entry| entry.0 == key).map(|entry| &entry.1);
        let number = |key: &str| match find(key).map(|text| (text, text.parse::<usize>())) {
            Some((text, Err(_))) => fail!(Model, "the {key} of its data is {text:?}"),
            found => Ok(found.and_then(|found| found.1.ok())),
        };
        let Some(location) = find("location") else {
            fail!(Model, "its data is external, but it names no file")
        };
        let start = number("offset")?.unwrap_or(0);
        if let Some(length) = number("length")?.filter(|&length| length != len && length != 0) {
            fail!(Model, "its shape takes {len} bytes, but its data has {length}");
        }
        let file = self.external.get(location)?;
        let size = file.bytes().len();
        match start.checked_add(len).filter(|&end| end <= size) {
            Some(end) => Ok((file, start..end)),
            None => {
                fail!(Model, "its {len} bytes from {start} on leave the {size} of {location:?}")
            }
        }
    }

    /// A sparse tensor, with its zeros filled in.
    pub fn sparse(&mut self, message: Unread) -> Result<Initializer> {
        let mut part =
            |number| self.dense(find_message(message, number)?.unwrap_or(&[]))?.into_known();
        let values = part(1)?;
        let indices = part(2)?;
        let dtype = values.dtype;
        let (shape, len) = shape_of(message, 3, dtype)?;
        self.sparse_bytes = self.sparse_bytes.saturating_add(len as u64);
        if self.sparse_bytes > MOST_SPARSE_BYTES {
            fail!(Model, "sparse tensors fill more than {MOST_SPARSE_BYTES} bytes, the limit");
        }
        // An index is one number in C order, or one for each axis.
        let all = [(len / dtype.size()) as u64];
        let extents = if indices.shape.len() == 2 { &shape[..] } else { &all };
        let indices =
            indices.ints().map_err(|error| Error::new(ErrorKind::Model, error.message))?;
        if extents.is_empty() || indices.len() != values.words.len() * extents.len() {
            fail!(Model, "its indices do not match its {} values", values.words.len());
        }
        let mut tensor = Tensor::zeros(dtype, &shape, &Device::cpu())?;
        let bytes = tensor.bytes_mut().expect("it is on the host");
        for (index, word) in indices.chunks(extents.len()).zip(&values.words) {
            let place = index.iter().zip(extents).try_fold(0, |place, (&at, &extent)| {
                u64::try_from(at).ok().filter(|&at| at < extent).map(|at| place * extent + at)
            });
            let Some(place) = place else { fail!(Model, "its index {index:?} is out of range") };
            let element = &mut bytes[place as usize * dtype.size()..][..dtype.size()];
            element.copy_from_slice(&word.to_le_bytes()[..dtype.size()]);
        }
        match all[0] <= MOST_FOLDED {
            true => Initializer::copied(dtype, &shape, bytes),
            false => Ok(Initializer::Weight(Constant::new(tensor)?)),
        }
    }
}

/// A tensor in a mapped file. It stays there unless it is tiny, or is misaligned and no large matrix.
fn in_file(file: &Mapped, range: Range<usize>, dtype: DType, shape: &[u64]) -> Result<Initializer> {
    let layout = Layout::row_major(shape)?;
    if layout.size() > MOST_FOLDED && range.start.is_multiple_of(dtype.size()) {
        let offset = (range.start / dtype.size()) as u64;
        return Ok(Initializer::Weight(Constant::from_bytes(file.clone(), dtype, layout, offset)?));
    }
    if shape.len() == 2 && range.len() >= LEAST_MISALIGNED {
        // SAFETY: a session gives its weights only to kernels and copies, or reads their bytes.
        let weight = unsafe { Constant::at_any_byte(file.clone(), dtype, shape, range.start) }?;
        return Ok(Initializer::Weight(weight));
    }
    let copy = Initializer::copied(dtype, shape, &file.bytes()[range.clone()]);
    if layout.size() > MOST_FOLDED {
        file.release(range);
    }
    copy
}
