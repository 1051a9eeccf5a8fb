//! The int8 multiplication kernels for x86-64: one for AVX2, and one for AVX-512 with its
//! dot-product instruction (VNNI). `Int8Kernel` chooses between them at run time.

use std::arch::x86_64::{
    __m128i, __m512i, _MM_HINT_T1, _mm_prefetch, _mm256_add_epi32, _mm256_cvtepi8_epi16,
    _mm256_madd_epi16, _mm256_set1_epi32, _mm256_setzero_si256, _mm512_cvtepi8_epi16,
    _mm512_dpwssd_epi32, _mm512_set1_epi32, _mm512_setzero_si512,
};

use bytemuck::cast;

use super::layer::{InputStep, Int8Linear, TileSums, WeightStep};

/// A tile is six rows by one panel, which fills twelve of the sixteen registers.
#[target_feature(enable = "avx2")]
pub fn apply_avx2(layer: &Int8Linear, input: &[f32], output: &mut [f32]) {
    layer.apply_block(input, output, |input, weights| multiply_avx2(input, weights));
}

/// A tile is twelve rows by two panels, which fills 24 of the 32 registers.
#[target_feature(enable = "avx512bw,avx512vnni")]
pub fn apply_avx512(layer: &Int8Linear, input: &[f32], output: &mut [f32]) {
    layer.apply_block(input, output, |input, weights| multiply_avx512(input, weights));
}

#[target_feature(enable = "avx2")]
#[inline(never)]
fn multiply_avx2(input: &[InputStep<6>], weights: &[WeightStep]) -> TileSums<6, 1> {
    let mut sums = [[_mm256_setzero_si256(); 2]; 6];
    for (step, (input, step_weights)) in input.iter().zip(weights).enumerate() {
        prefetch_after(weights, step);
        let [left, right]: [__m128i; 2] = cast(*step_weights);
        let (left, right) = (_mm256_cvtepi8_epi16(left), _mm256_cvtepi8_epi16(right));
        for (sums, &pair) in sums.iter_mut().zip(input) {
            let pair = _mm256_set1_epi32(cast(pair));
            sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(pair, left));
            sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(pair, right));
        }
    }
    cast(sums)
}

#[target_feature(enable = "avx512bw,avx512vnni")]
#[inline(never)]
fn multiply_avx512(input: &[InputStep<12>], weights: &[WeightStep]) -> TileSums<12, 2> {
    let mut sums = [[_mm512_setzero_si512(); 2]; 12];
    let (left, right) = weights.split_at(input.len());
    for (step, ((input, left), right)) in input.iter().zip(left).zip(right).enumerate() {
        prefetch_after(weights, 2 * step);
        let (left, right) = (_mm512_cvtepi8_epi16(cast(*left)), _mm512_cvtepi8_epi16(cast(*right)));
        for (sums, &pair) in sums.iter_mut().zip(input) {
            let pair = _mm512_set1_epi32(cast(pair));
            sums[0] = _mm512_dpwssd_epi32(sums[0], pair, left);
            sums[1] = _mm512_dpwssd_epi32(sums[1], pair, right);
        }
    }
    // SAFETY: both types are arrays of plain integers, of the same size.
    unsafe { std::mem::transmute::<[[__m512i; 2]; 12], TileSums<12, 2>>(sums) }
}

/// Prefetches the weights that follow `weights`, so that the first tile to need them does not wait
/// for memory.
#[target_feature(enable = "sse")]
#[inline]
fn prefetch_after(weights: &[WeightStep], step: usize) {
    _mm_prefetch::<_MM_HINT_T1>(weights.as_ptr_range().end.wrapping_add(step).cast());
}
