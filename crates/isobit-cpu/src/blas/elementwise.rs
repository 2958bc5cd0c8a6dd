//! Level 1's routines that write vectors. With a step of 0 they go from element to element in order.
#![allow(clippy::missing_safety_doc)]

use isobit_simd::Isa;

use super::element::{conjugate_if, plus_scaled, scaled};
use super::register::{Real, Register, walk};
use super::{Element, RawVector, Vectorised};

/// What happens to a register of `z`, and the one of `x` that goes with it.
trait Step<T: Element>: Copy {
    const WRITES_X: bool = false;

    /// Whether it needs the old `z`.
    #[inline(always)]
    fn reads_z(self) -> bool {
        true
    }

    /// The new `z` and `x`.
    fn apply<V: Register<Real = T::Real>>(self, z: V, x: V) -> [V; 2];
}

struct Pass<T, S> {
    step: S,
    z: RawVector<T>,
    x: RawVector<T>,
}

impl<T: Element, S: Step<T>> Vectorised for Pass<T, S> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        #[inline(always)]
        unsafe fn one<T: Element, S: Step<T>, V: Register<Real = T::Real>>(
            step: S,
            [z, x]: [*mut T::Real; 2],
            lanes: usize,
        ) {
            // SAFETY: the lanes are elements of the vectors.
            unsafe {
                let old = if step.reads_z() { V::load_first(z, lanes) } else { V::zero() };
                let [new_z, new_x] = step.apply(old, V::load_first(x, lanes));
                if S::WRITES_X {
                    new_x.store_first(x, lanes);
                }
                new_z.store_first(z, lanes);
            }
        }
        let Self { step, z, x } = *self;
        if z.step != 1 || x.step != 1 {
            for index in 0..z.len {
                // SAFETY: the module's terms.
                unsafe { one::<T, S, T>(step, [z.at(index).cast(), x.at(index).cast()], T::PARTS) };
            }
            return;
        }
        let count = z.len * T::PARTS;
        let [z, x] = [z.first.cast::<T::Real>(), x.first.cast()];
        walk::<V>(
            z,
            count,
            T::PARTS,
            #[inline(always)]
            // SAFETY: the module's terms.
            |at, lanes| unsafe { one::<T, S, V>(step, [z.add(at), x.add(at)], lanes) },
        );
    }
}

#[derive(Clone, Copy)]
struct Scale<T>(T);

impl<T: Element> Step<T> for Scale<T> {
    #[inline(always)]
    fn apply<V: Register<Real = T::Real>>(self, z: V, x: V) -> [V; 2] {
        [scaled(self.0, z).canonical(), x]
    }
}

#[derive(Clone, Copy)]
struct Add<T: Element> {
    alpha: T,
    conjugate: bool,
    beta: Option<T>,
    /// What stands for `beta z` if there is no `beta`.
    zero: T::Real,
}

impl<T: Element> Step<T> for Add<T> {
    #[inline(always)]
    fn reads_z(self) -> bool {
        self.beta.is_some()
    }

    #[inline(always)]
    fn apply<V: Register<Real = T::Real>>(self, z: V, x: V) -> [V; 2] {
        let old = match self.beta {
            Some(beta) => scaled(beta, z),
            None => V::splat(self.zero),
        };
        [plus_scaled(old, self.alpha, conjugate_if::<T, V>(x, self.conjugate)).canonical(), x]
    }
}

#[derive(Clone, Copy)]
struct Rotate<R>([[R; 2]; 2]);

impl<T: Element> Step<T> for Rotate<T::Real> {
    const WRITES_X: bool = true;

    #[inline(always)]
    fn apply<V: Register<Real = T::Real>>(self, z: V, x: V) -> [V; 2] {
        let [[h11, h12], [h21, h22]] = self.0;
        let new_z = V::splat(h11).fma(z, V::splat(h12).mul(x));
        let new_x = V::splat(h22).fma(x, V::splat(h21).mul(z));
        [new_z.canonical(), new_x.canonical()]
    }
}

#[derive(Clone, Copy)]
struct Swap;

impl<T: Element> Step<T> for Swap {
    const WRITES_X: bool = true;

    #[inline(always)]
    fn apply<V: Register<Real = T::Real>>(self, z: V, x: V) -> [V; 2] {
        [x, z]
    }
}

/// `x = alpha x`.
#[inline(always)]
pub unsafe fn scal<T: Element>(isa: Isa, alpha: T, x: RawVector<T>) {
    // SAFETY: the module's terms.
    unsafe { Pass { step: Scale(alpha), z: x, x }.run(isa) }
}

/// `y = alpha x + beta y`. Without a `beta`, `y` is not read.
#[inline(always)]
pub unsafe fn axpby<T: Element>(
    isa: Isa,
    alpha: T,
    x: RawVector<T>,
    beta: Option<T>,
    y: RawVector<T>,
) {
    // Adding -0 changes nothing.
    let step = Add { alpha, conjugate: x.conjugate, beta, zero: -T::Real::ZERO };
    // SAFETY: the module's terms.
    unsafe { Pass { step, z: y, x }.run(isa) }
}

/// The scaling of a product: `y = alpha totals + beta y`, with +0 for `beta y` if `beta` is 0.
#[inline(always)]
pub(super) unsafe fn scale_totals<T: Element>(
    isa: Isa,
    alpha: T,
    totals: *mut T,
    beta: T,
    y: RawVector<T>,
) {
    let beta = (!beta.is_zero()).then_some(beta);
    let step = Add { alpha, conjugate: false, beta, zero: T::Real::ZERO };
    // SAFETY: the module's terms.
    unsafe { Pass { step, z: y, x: RawVector::dense(totals, y.len) }.run(isa) }
}

/// Multiplies each pair `(x, y)` by the matrix `h`.
#[inline(always)]
pub unsafe fn rot<T: Element>(isa: Isa, x: RawVector<T>, y: RawVector<T>, h: [[T::Real; 2]; 2]) {
    // SAFETY: the module's terms.
    unsafe { Pass { step: Rotate(h), z: x, x: y }.run(isa) }
}

/// Exchanges `x` and `y`, bit for bit.
#[inline(always)]
pub unsafe fn swap<T: Element>(isa: Isa, x: RawVector<T>, y: RawVector<T>) {
    // SAFETY: the module's terms.
    unsafe { Pass { step: Swap, z: x, x: y }.run(isa) }
}

/// `y = x`, bit for bit.
#[inline(never)]
pub unsafe fn copy<T: Element>(x: RawVector<T>, y: RawVector<T>) {
    // SAFETY: the module's terms.
    unsafe {
        if x.step == 1 && y.step == 1 && !(T::IS_COMPLEX && x.conjugate) && y.len > 0 {
            return y.first.cast::<u8>().copy_from(x.first.cast(), y.len * size_of::<T>());
        }
        for index in 0..y.len {
            y.at(index).write_unaligned(x.at(index).read_unaligned().conjugated_if(x.conjugate));
        }
    }
}

/// The elements of `x` side by side: where they are, or else copied to `room`.
#[inline(always)]
pub(super) unsafe fn side_by_side<T: Element>(x: RawVector<T>, room: *mut T) -> *mut T {
    if x.step == 1 && !(T::IS_COMPLEX && x.conjugate) {
        return x.first;
    }
    // SAFETY: the module's terms.
    unsafe { copy(x, RawVector::dense(room, x.len)) };
    room
}
