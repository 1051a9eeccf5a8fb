//! The 8-bit product's tiles for AVX2, and for AVX-512 with its dot-product instruction.

use std::arch::x86_64::{
    __m128i, __m512i, _MM_HINT_T1, _mm_prefetch, _mm256_add_epi32, _mm256_cvtepi8_epi16,
    _mm256_madd_epi16, _mm256_set1_epi32, _mm256_setzero_si256, _mm512_cvtepi8_epi16,
    _mm512_dpwssd_epi32, _mm512_set1_epi32, _mm512_setzero_si512,
};

use bytemuck::cast;

use super::{InputStep, Quantized, Sums, WeightStep};

/// Six rows of one panel fill twelve of the sixteen registers.
#[target_feature(enable = "avx2")]
pub fn apply_avx2(layer: &Quantized, input: &[f32], output: &mut [f32]) {
    layer.apply_block(input, output, |input, weights| multiply_avx2(input, weights));
}

/// Twelve rows of two panels fill 24 of the 32 registers.
#[target_feature(enable = "avx512bw,avx512vnni")]
pub fn apply_avx512(layer: &Quantized, input: &[f32], output: &mut [f32]) {
    layer.apply_block(input, output, |input, weights| multiply_avx512(input, weights));
}

#[target_feature(enable = "avx2")]
#[inline(never)]
fn multiply_avx2(input: &[InputStep<6>], weights: &[WeightStep]) -> Sums<6, 1> {
    let mut sums = [[_mm256_setzero_si256(); 2]; 6];
    for (step, (input, own)) in input.iter().zip(weights).enumerate() {
        prefetch_after(weights, step);
        let [left, right]: [__m128i; 2] = cast(*own);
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
fn multiply_avx512(input: &[InputStep<12>], weights: &[WeightStep]) -> Sums<12, 2> {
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
    // SAFETY: both are plain integers, of the same size.
    unsafe { std::mem::transmute::<[[__m512i; 2]; 12], Sums<12, 2>>(sums) }
}

/// Asks for the weights that follow these, so that the first tile to need them does not wait for memory.
#[target_feature(enable = "sse")]
#[inline]
fn prefetch_after(weights: &[WeightStep], step: usize) {
    _mm_prefetch::<_MM_HINT_T1>(weights.as_ptr_range().end.wrapping_add(step).cast());
}
