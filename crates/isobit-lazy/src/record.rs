//! Recording calls.

use std::rc::Rc;

use isobit::{DType, Kind, Result, Scalar};
use isobit_ir::show_shape;
use smallvec::SmallVec;

use crate::call::Call;
use crate::geometry::{Geometry, broadcast_with, dense_bytes};
use crate::memory::Block;
use crate::signature::{Role, Signature};
use crate::value::{Node, Operand, Operands, Value};
use crate::{Argument, Array, Arrays, DeviceId, Engine, Function, Order, Shape, fail, short};

/// An operand that is read so often costs little to copy first.
const LEAST_REPEATS: u64 = 32;
/// Fewer zeros than this cost less to write than to record.
const LEAST_PENDING_ZEROS: u64 = 32 << 10;
/// More are allocated at once, so that a lack of memory shows at its line.
const MOST_PENDING_ZEROS: u64 = 1 << 32;

/// The dense result of an elementwise call.
#[inline]
pub fn broadcast_result(dtype: DType, operands: &[Operand]) -> Result<Geometry> {
    let views: SmallVec<[_; 4]> =
        operands.iter().filter_map(Operand::read).map(|read| &read.geometry).collect();
    let mut shape = views.first().map_or(Shape::new(), |first| Shape::from_slice(&first.shape));
    if views.iter().skip(1).any(|view| broadcast_with(&mut shape, &view.shape).is_none()) {
        let shapes: Vec<_> = views.iter().map(|view| show_shape(&view.shape)).collect();
        fail!(Shape, "operands could not be broadcast together with shapes {}", shapes.join(" "));
    }
    dense_bytes(dtype, &shape)?;
    Ok(Geometry::like(dtype, shape, &views))
}

/// Puts dense copies in the place of strided operands that a result of this size repeats often, as
/// `x[:, 0] - x[:, :1]` does. A kernel would gather them each time. Gives whether there were any.
#[inline]
fn gather_repeated(operands: &mut [Operand], size: u64) -> Result<bool> {
    let mut has_copied = false;
    for operand in operands {
        let Operand::Read(read) = operand else { continue };
        let is_repeated = (2..=size / LEAST_REPEATS).contains(&read.geometry.size());
        if !is_repeated
            || read.geometry.modes().any(|(extent, stride)| extent > 1 && stride.abs() <= 1)
        {
            continue;
        }
        let view = Array::new(read.value.clone(), read.geometry.clone());
        let copy = Array::unfilled(view.dtype(), view.shape(), Order::Like(&view), view.device())?;
        if short::assign(&copy, &Argument::Array(&view)) {
            *read = copy.read();
            has_copied = true;
        }
    }
    Ok(has_copied)
}

impl Engine {
    /// A GPU that an operand is on, or else the first operand's device.
    #[inline]
    fn device_of(&self, operands: &[Operand]) -> DeviceId {
        let mut devices = operands.iter().filter_map(Operand::read).map(|read| read.value.device);
        let first = devices.next().unwrap_or(DeviceId::DEFAULT);
        devices
            .find(|&other| other != first && self.is_gpu(other) && !self.is_gpu(first))
            .unwrap_or(first)
    }

    /// The value of one result of a call.
    #[inline]
    fn result(
        &self,
        signature: &Rc<Signature>,
        mut operands: Operands,
        device: Option<DeviceId>,
    ) -> Result<Rc<Value>> {
        let geometry_of = |operands: &[Operand]| match &signature.shape {
            Some(shape) => Order::C.geometry(signature.dtype, shape),
            None => broadcast_result(signature.dtype, operands),
        };
        let mut geometry = geometry_of(&operands)?;
        if operands.iter().filter_map(Operand::read).any(|read| read.value.is_shared())
            && !signature.needs_pass()
        {
            self.copy_small_shared(&mut operands, geometry.bytes())?;
            geometry = geometry_of(&operands)?;
        }
        let device = device.unwrap_or_else(|| self.device_of(&operands));
        if signature.role == Role::Elementwise
            && !self.is_gpu(device)
            && gather_repeated(&mut operands, geometry.size())?
        {
            geometry = geometry_of(&operands)?;
        }
        self.leave_pending(signature, operands, geometry, device)
    }

    #[inline]
    pub(crate) fn leave_pending(
        &self,
        signature: &Rc<Signature>,
        operands: Operands,
        geometry: Geometry,
        device: DeviceId,
    ) -> Result<Rc<Value>> {
        let size = geometry.size();
        if size == 0 {
            return Ok(Value::on_host(geometry, device, Block::unfilled(0)?));
        }
        let value = Value::pending(geometry, device, Node::new(signature.clone(), operands, size));
        self.pending.push(&value);
        Ok(value)
    }

    /// Computes new arrays that may not wait, and keeps what is pending within its bounds.
    #[inline]
    pub(crate) fn after_recording(&self, arrays: &[Array]) -> Result<()> {
        let may_not_wait = |array: &Array| {
            array.value().node().is_some_and(|node| {
                self.is_stepwise.get()
                    || matches!(node.signature.role, Role::Immediate { .. })
                    || node.reads().any(|read| read.value.is_shared())
            })
        };
        if arrays.iter().any(may_not_wait) {
            return self.compute(&arrays.iter().collect::<SmallVec<[_; 4]>>());
        }
        arrays.iter().try_for_each(|array| self.keep_within_bounds(array))
    }

    /// Records any function of the formula language. Without a `device`, the results are on a GPU that
    /// an operand is on, or else where the first operand is.
    pub fn call(
        &self,
        function: Function,
        arguments: &[Argument],
        keywords: &[(&str, Argument)],
        device: Option<DeviceId>,
    ) -> Result<Arrays> {
        if let ([Argument::Array(a), Argument::Array(b)], [], None) = (arguments, keywords, device)
            && function.name() == "matmul"
            && let Some(product) = self.special_product(function, a, b)?
        {
            return Ok([product].into());
        } else if device.is_none()
            && let Some(total) = self.reduce_unplanned(function, arguments, keywords)?
        {
            return Ok([total].into());
        }
        let (signatures, operands) = self.signatures(Call::new(function, arguments, keywords))?;
        let (last, others) = signatures.split_last().expect("a call has a result");
        let mut results = Arrays::new();
        for signature in others {
            results.push(Array::of(self.result(signature, operands.clone(), device)?));
        }
        results.push(Array::of(self.result(last, operands, device)?));
        self.after_recording(&results)?;
        Ok(results)
    }

    /// [`Engine::call`] for a function that has one result.
    pub fn elementwise(&self, function: Function, arguments: &[Argument]) -> Result<Array> {
        let (signatures, operands) = self.signatures(Call::new(function, arguments, &[]))?;
        let [signature] = &*signatures else {
            fail!(Type, "`{}` has {} results", function.name(), signatures.len())
        };
        let result = Array::of(self.result(signature, operands, None)?);
        self.after_recording(std::slice::from_ref(&result))?;
        Ok(result)
    }

    /// The pending value of `source`, which broadcasts to the shape of `geometry`, in its type.
    pub(crate) fn conversion(
        &self,
        source: &Argument,
        geometry: Geometry,
        device: DeviceId,
    ) -> Result<Rc<Value>> {
        let dtype = geometry.dtype;
        let is_complex = match source {
            Argument::Array(array) => array.dtype().kind() == Kind::Complex,
            Argument::Element(element) => element.dtype.kind() == Kind::Complex,
            _ => false,
        };
        if is_complex && !matches!(dtype.kind(), Kind::Complex | Kind::Bool) {
            let real = self.elementwise(Function::named("real")?, std::slice::from_ref(source))?;
            return self.conversion(&Argument::Array(&real), geometry, device);
        }
        let (signatures, operands) = self.signatures(Call::cast(source, dtype))?;
        self.leave_pending(&signatures[0], operands, geometry, device)
    }

    /// A copy in a type, which is cast as NumPy's `astype` does.
    pub fn convert(&self, array: &Array, dtype: DType, order: Order) -> Result<Array> {
        let geometry = order.geometry(dtype, array.shape())?;
        let is_all = array.storage_bytes() == geometry.bytes() && array.geometry.is_same(&geometry);
        if is_all && !array.is_shared() && !self.is_stepwise.get() {
            let value = array.value().clone();
            return Ok(Array::new(value, geometry));
        }
        let copy = Array::of(self.conversion(&Argument::Array(array), geometry, array.device())?);
        self.after_recording(std::slice::from_ref(&copy))?;
        Ok(copy)
    }

    /// Zeros. Many are written only when they are needed.
    pub fn zeros(
        &self,
        dtype: DType,
        shape: &[u64],
        order: Order,
        device: DeviceId,
    ) -> Result<Array> {
        let geometry = order.geometry(dtype, shape)?;
        if !(LEAST_PENDING_ZEROS..MOST_PENDING_ZEROS).contains(&geometry.bytes()) {
            let block = Block::zeros(geometry.bytes())?;
            return Ok(Array::of(Value::on_host(geometry, device, block)));
        }
        let zeros =
            Array::of(self.conversion(&Argument::Number(Scalar::Int(0)), geometry, device)?);
        self.after_recording(std::slice::from_ref(&zeros))?;
        Ok(zeros)
    }
}
