//! The two ways of rounding a layer's input rows to integers. In both, a kernel's inner loop takes
//! four bytes of each row at a step.

use bytemuck::{Pod, Zeroable};

/// The number of outputs whose weights are stored together, as a panel.
pub const PANEL: usize = 16;
/// Adding 1.5 * 2^23 to a float leaves the nearest integer in its low bits. Unlike a cast, that
/// vectorises.
const ROUNDER: f32 = 12_582_912.0;

/// The adjacent inputs that one step takes from one row.
pub trait RoundedInputs: Pod + Sync {
    /// The weights of those inputs, for each output of a panel.
    type Weights: Pod + Sync;
    const INPUTS: usize;

    /// The steps in a row of `inputs` values. A kernel may take them two at a time.
    fn steps(inputs: usize) -> usize {
        inputs.div_ceil(Self::INPUTS).next_multiple_of(2)
    }

    /// The largest magnitude to which any of one output's `weights` may be rounded.
    fn weight_limit(weights: &[f32]) -> f32;

    fn quantize(values: &[f32], rounded: &mut [Self]) -> RowScale;
}

/// A row's value is `scale * (rounded - zero)`.
#[derive(Clone, Copy)]
pub struct RowScale {
    pub scale: f32,
    pub zero: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Shorts(pub [i16; 2]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct ShortWeights(pub [[i8; 2]; PANEL]);

impl RoundedInputs for Shorts {
    type Weights = ShortWeights;
    const INPUTS: usize = 2;

    fn weight_limit(_: &[f32]) -> f32 {
        127.0
    }

    #[inline(always)]
    fn quantize(values: &[f32], rounded: &mut [Self]) -> RowScale {
        // The largest magnitude with which no sum can overflow.
        let limit = (i32::MAX as usize / (i8::MAX as usize * values.len())).min(i16::MAX as usize);
        let scale = quantize_symmetric(values, limit as f32, bytemuck::cast_slice_mut(rounded));
        RowScale { scale, zero: 0 }
    }
}

/// Unsigned, and spread over the row's own range, since the output of an activation is seldom
/// negative.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bytes(pub [u8; 4]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct ByteWeights(pub [[i8; 4]; PANEL]);

impl RoundedInputs for Bytes {
    type Weights = ByteWeights;
    const INPUTS: usize = 4;

    /// AVX2 adds four products in 16 bits: a pair from each of two steps. That cannot overflow if
    /// those of the four weights that share a sign sum to at most 128, of which rounding may take 2.
    fn weight_limit(weights: &[f32]) -> f32 {
        let largest = weights.iter().fold(0.0, |max: f32, weight| max.max(weight.abs()));
        let mut largest_sum = f32::MIN_POSITIVE;
        for two_steps in weights.chunks(8) {
            for places in [[0, 1, 4, 5], [2, 3, 6, 7]] {
                let four = places.map(|at| two_steps.get(at).copied().unwrap_or_default());
                let [signed, unsigned] =
                    [four, four.map(f32::abs)].map(|four| four.iter().sum::<f32>());
                largest_sum = largest_sum.max((unsigned + signed.abs()) / 2.0);
            }
        }
        (126.0 * largest / largest_sum).floor().max(1.0)
    }

    #[inline(always)]
    fn quantize(values: &[f32], rounded: &mut [Self]) -> RowScale {
        // As signed integers, the bits of positive floats order as the floats do, and lie above
        // those of all negative ones. A NaN of either sign is above them all, and so is kept.
        let largest = |sign: i32| {
            let bits = values.iter().fold(0, |max, value| max.max(value.to_bits() as i32 ^ sign));
            f32::from_bits(bits as u32)
        };
        let (above, below) = (largest(0), largest(i32::MIN));
        // One of the 255 steps is left over, because the zero point is rounded too.
        let scale = (above + below) / 254.0;
        let factor = if scale > 1e-30 { scale.recip() } else { 0.0 };
        let zero = (below * factor).ceil();
        for (to, value) in bytemuck::cast_slice_mut::<_, u8>(rounded).iter_mut().zip(values) {
            *to = (value * factor + (zero + ROUNDER)).to_bits() as u8;
        }
        RowScale { scale, zero: zero as i32 }
    }
}

/// Scales `values` so that the largest magnitude is `limit`, rounds them into `rounded`, and
/// returns the factor that undoes the scaling.
#[inline(always)]
pub fn quantize_symmetric(values: &[f32], limit: f32, rounded: &mut [i16]) -> f32 {
    // Without the sign bit, floats order as their bits do, and a NaN is above all others.
    let largest = f32::from_bits(values.iter().fold(0, |max, x| max.max(x.abs().to_bits())));
    let factor = if largest > 1e-30 { limit / largest } else { 0.0 };
    for (to, value) in rounded.iter_mut().zip(values) {
        *to = (value * factor + ROUNDER).to_bits() as i16;
    }
    largest / limit
}
