//! The int8 multiplication kernels for 64-bit ARM. Bytes use the dot-product instruction, which
//! Graviton 2, Apple's M1 and all later processors have. Shorts use NEON's widening multiplication,
//! which is as fast as `f32` and saves only memory.

use std::arch::aarch64::{
    int8x8_t, int8x16_t, int16x4_t, int32x4_t, vdup_n_s32, vdupq_n_s32, vget_high_s16,
    vget_low_s16, vmlal_s16, vmovl_s8, vpaddq_s32,
};
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;

use super::inputs::{ByteWeights, Bytes, RoundedInputs, RowScale, ShortWeights, Shorts};
use super::layer::{Int8Kernel, Int8Linear, TileSums};

pub fn kernels_for_shorts() -> Vec<Int8Kernel<Shorts>> {
    vec![Int8Kernel { name: "neon", apply_block: shorts_neon }]
}

pub fn kernels_for_bytes() -> Vec<Int8Kernel<Bytes>> {
    let kernel = Int8Kernel { name: "neon", apply_block: bytes_neon };
    is_aarch64_feature_detected!("dotprod").then_some(kernel).into_iter().collect()
}

#[target_feature(enable = "neon")]
fn shorts_neon(layer: &Int8Linear<Shorts>, input: &[f32], output: &mut [f32]) {
    layer.apply_block(input, output, |input, weights| multiply_shorts(input, weights));
}

#[target_feature(enable = "neon,dotprod")]
fn bytes_neon(layer: &Int8Linear<Bytes>, input: &[f32], output: &mut [f32]) {
    // The instruction takes signed bytes on both sides, so the inputs are moved down by 128.
    let quantize = |values: &[f32], rounded: &mut [Bytes]| {
        let RowScale { scale, zero } = Bytes::quantize(values, rounded);
        bytemuck::cast_slice_mut::<_, u8>(rounded).iter_mut().for_each(|byte| *byte ^= 0x80);
        RowScale { scale, zero: zero - 128 }
    };
    layer
        .apply_block_with(input, output, quantize, |input, weights| multiply_bytes(input, weights));
}

/// A tile is three rows by one panel. Each output has a sum for either input of a step, so the tile
/// fills 24 of the 32 registers.
#[target_feature(enable = "neon")]
fn multiply_shorts(input: &[[Shorts; 3]], weights: &[ShortWeights]) -> TileSums<3, 1> {
    let mut sums = [[[vdupq_n_s32(0); 2]; 4]; 3];
    for (input, &weights) in input.iter().zip(weights) {
        let weights = cast::<_, [int8x8_t; 4]>(weights).map(|quarter| vmovl_s8(quarter));
        for (sums, &values) in sums.iter_mut().zip(input) {
            let values: int16x4_t = cast(vdup_n_s32(cast(values)));
            for ([low, high], &weights) in sums.iter_mut().zip(&weights) {
                *low = vmlal_s16(*low, vget_low_s16(weights), values);
                *high = vmlal_s16(*high, vget_high_s16(weights), values);
            }
        }
    }
    sums.map(|row| cast(row.map(|[low, high]| vpaddq_s32(low, high))))
}

/// A tile is six rows by one panel, which fills 24 of the 32 registers.
#[target_feature(enable = "neon,dotprod")]
fn multiply_bytes(input: &[[Bytes; 6]], weights: &[ByteWeights]) -> TileSums<6, 1> {
    let mut sums: [[int32x4_t; 4]; 6] = [[vdupq_n_s32(0); 4]; 6];
    for (input, &weights) in input.iter().zip(weights) {
        let weights: [int8x16_t; 4] = cast(weights);
        for (sums, &values) in sums.iter_mut().zip(input) {
            let values = vdupq_n_s32(cast(values));
            for (sum, &weights) in sums.iter_mut().zip(&weights) {
                // SAFETY: the instruction reads and writes only these registers, and this function
                // requires it. Its intrinsic, `vdotq_s32`, is not in stable Rust.
                unsafe {
                    asm!(
                        "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                        inout(vreg) *sum, in(vreg) weights, in(vreg) values,
                        options(pure, nomem, nostack),
                    );
                }
            }
        }
    }
    sums.map(cast)
}
