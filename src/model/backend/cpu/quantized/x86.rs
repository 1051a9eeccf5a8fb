//! The int8 multiplication kernels for x86-64. Each input format has one for AVX2 and one for
//! AVX-512 with its dot-product instructions (VNNI). Bytes also have one for the 256-bit VNNI of
//! processors without AVX-512.

use std::arch::x86_64::{
    __m128i, __m256i, __m512i, _MM_HINT_T1, _mm_prefetch, _mm256_add_epi16, _mm256_add_epi32,
    _mm256_cvtepi8_epi16, _mm256_dpbusd_avx_epi32, _mm256_madd_epi16, _mm256_maddubs_epi16,
    _mm256_set1_epi16, _mm256_set1_epi32, _mm256_setzero_si256, _mm512_cvtepi8_epi16,
    _mm512_dpbusd_epi32, _mm512_dpwssd_epi32, _mm512_set1_epi32, _mm512_setzero_si512,
};

use bytemuck::cast;

use super::inputs::{ByteWeights, Bytes, RoundedInputs, Shorts};
use super::layer::{Int8Kernel, Int8Linear, TileSums};

fn has_avx512_vnni() -> bool {
    is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni")
}

pub fn kernels_for_shorts() -> Vec<Int8Kernel<Shorts>> {
    let kernels = [
        has_avx512_vnni().then_some(Int8Kernel { name: "avx512", apply_block: shorts_avx512 }),
        is_x86_feature_detected!("avx2")
            .then_some(Int8Kernel { name: "avx2", apply_block: shorts_avx2 }),
    ];
    kernels.into_iter().flatten().collect()
}

pub fn kernels_for_bytes() -> Vec<Int8Kernel<Bytes>> {
    let kernels = [
        has_avx512_vnni().then_some(Int8Kernel { name: "avx512", apply_block: bytes_avx512 }),
        is_x86_feature_detected!("avxvnni")
            .then_some(Int8Kernel { name: "avx-vnni", apply_block: bytes_avx_vnni }),
        is_x86_feature_detected!("avx2")
            .then_some(Int8Kernel { name: "avx2", apply_block: bytes_avx2 }),
    ];
    kernels.into_iter().flatten().collect()
}

#[target_feature(enable = "avx2")]
fn shorts_avx2(layer: &Int8Linear<Shorts>, input: &[f32], output: &mut [f32]) {
    let widen = |half: __m128i| _mm256_cvtepi8_epi16(half);
    let add = |sum, pair, weights| _mm256_add_epi32(sum, _mm256_madd_epi16(pair, weights));
    layer.apply_block::<6, 1>(input, output, |input, weights| {
        multiply_256(input, weights, |step| cast::<_, [__m128i; 2]>(step).map(widen), add)
    });
}

#[target_feature(enable = "avx2")]
fn bytes_avx2(layer: &Int8Linear<Bytes>, input: &[f32], output: &mut [f32]) {
    layer.apply_block(input, output, |input, weights| multiply_two_steps(input, weights));
}

/// Widening a sum to 32 bits takes a multiplication of its own, so the products of two steps are
/// first added in 16 bits. [`Bytes::weight_limit`] makes that safe.
#[target_feature(enable = "avx2")]
#[inline(never)]
fn multiply_two_steps(input: &[[Bytes; 3]], weights: &[ByteWeights]) -> TileSums<3, 1> {
    let mut sums = [[_mm256_setzero_si256(); 2]; 3];
    let two_steps = input.as_chunks::<2>().0.iter().zip(weights.as_chunks::<2>().0);
    for (at, (input, &step_weights)) in two_steps.enumerate() {
        prefetch_after(weights, 2 * at);
        let [first, second]: [[__m256i; 2]; 2] = cast(step_weights);
        for (row, sums) in sums.iter_mut().enumerate() {
            let earlier = _mm256_set1_epi32(cast(input[0][row]));
            let later = _mm256_set1_epi32(cast(input[1][row]));
            for (half, sum) in sums.iter_mut().enumerate() {
                let fours = _mm256_add_epi16(
                    _mm256_maddubs_epi16(earlier, first[half]),
                    _mm256_maddubs_epi16(later, second[half]),
                );
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(fours, _mm256_set1_epi16(1)));
            }
        }
    }
    cast(sums)
}

#[target_feature(enable = "avx2,avxvnni")]
fn bytes_avx_vnni(layer: &Int8Linear<Bytes>, input: &[f32], output: &mut [f32]) {
    let add = |sum, quad, weights| _mm256_dpbusd_avx_epi32(sum, quad, weights);
    layer.apply_block::<6, 1>(input, output, |input, weights| {
        multiply_256(input, weights, cast, add)
    });
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn shorts_avx512(layer: &Int8Linear<Shorts>, input: &[f32], output: &mut [f32]) {
    let add = |sum, pair, weights| _mm512_dpwssd_epi32(sum, pair, weights);
    layer.apply_block(input, output, |input, weights| {
        multiply_512(input, weights, |step| _mm512_cvtepi8_epi16(cast(step)), add)
    });
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn bytes_avx512(layer: &Int8Linear<Bytes>, input: &[f32], output: &mut [f32]) {
    let add = |sum, quad, weights| _mm512_dpbusd_epi32(sum, quad, weights);
    // SAFETY: both types are 64 bytes of plain integers.
    let load = |step| unsafe { std::mem::transmute::<ByteWeights, __m512i>(step) };
    layer.apply_block(input, output, |input, weights| multiply_512(input, weights, load, add));
}

/// Multiplies a tile of `ROWS` rows by one panel. Six rows fill twelve of the sixteen registers.
/// `load` turns a step's weights into vectors, and `add` adds their products with a row to a sum.
#[target_feature(enable = "avx2")]
#[inline]
fn multiply_256<I: RoundedInputs, const ROWS: usize>(
    input: &[[I; ROWS]],
    weights: &[I::Weights],
    load: impl Fn(I::Weights) -> [__m256i; 2],
    add: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
) -> TileSums<ROWS, 1> {
    let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
    for (step, (input, &step_weights)) in input.iter().zip(weights).enumerate() {
        prefetch_after(weights, step);
        let [left, right] = load(step_weights);
        for (sums, &values) in sums.iter_mut().zip(input) {
            let values = _mm256_set1_epi32(cast(values));
            *sums = [add(sums[0], values, left), add(sums[1], values, right)];
        }
    }
    sums.map(cast)
}

/// Like [`multiply_256`]. A tile is twelve rows by two panels, which fills 24 of the 32 registers.
#[target_feature(enable = "avx512bw,avx512vnni")]
#[inline(never)]
fn multiply_512<I: RoundedInputs>(
    input: &[[I; 12]],
    weights: &[I::Weights],
    load: impl Fn(I::Weights) -> __m512i,
    add: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
) -> TileSums<12, 2> {
    let mut sums = [[_mm512_setzero_si512(); 2]; 12];
    let (left, right) = weights.split_at(input.len());
    for (step, ((input, &left), &right)) in input.iter().zip(left).zip(right).enumerate() {
        prefetch_after(weights, 2 * step);
        let (left, right) = (load(left), load(right));
        for (sums, &values) in sums.iter_mut().zip(input) {
            let values = _mm512_set1_epi32(cast(values));
            *sums = [add(sums[0], values, left), add(sums[1], values, right)];
        }
    }
    // SAFETY: both types are arrays of plain integers, of the same size.
    unsafe { std::mem::transmute::<[[__m512i; 2]; 12], TileSums<12, 2>>(sums) }
}

/// Prefetches the weights that follow `weights`, so that the first tile to need them does not wait
/// for memory.
#[target_feature(enable = "sse")]
#[inline]
fn prefetch_after<W>(weights: &[W], step: usize) {
    _mm_prefetch::<_MM_HINT_T1>(weights.as_ptr_range().end.wrapping_add(step).cast());
}
