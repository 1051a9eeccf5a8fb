//! Matrix products with 8-bit weights, for `--precision int8`.
//!
//! Each output's weights have a scale of their own, and so has each row of the input, which is
//! rounded to 16 bits. AVX2 multiplies those as fast as it does bytes, without the saturation of its
//! byte instruction, and T5's few huge activations do not flatten the rest. The sums are exact
//! integers, so every processor gives the same result.

use rayon::prelude::*;

/// A tile of the output fills twelve of AVX2's sixteen registers.
const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 16;
/// The part of the input that one thread keeps in its second-level cache.
const BLOCK_BYTES: usize = 192 << 10;

/// Two neighbouring inputs of each row of a tile.
type InputStep = [[i16; 2]; TILE_ROWS];
/// The weights of those two inputs for each column of a tile.
type WeightStep = [[i8; 2]; TILE_COLUMNS];
type Sums = [[i32; TILE_COLUMNS]; TILE_ROWS];

pub struct Quantized {
    inputs: usize,
    outputs: usize,
    /// All the steps of the first tile of columns, then of the next.
    weights: Vec<WeightStep>,
    scales: Vec<[f32; TILE_COLUMNS]>,
    bias: Vec<[f32; TILE_COLUMNS]>,
}

/// Whether this processor has the kernel that makes these products faster than those in `f32`.
pub fn is_fast() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Quantized {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>) -> Self {
        let (outputs, steps) = (weights.len() / inputs, inputs.div_ceil(2));
        let tiles = outputs.div_ceil(TILE_COLUMNS);
        let mut layer = Self {
            inputs,
            outputs,
            weights: vec![WeightStep::default(); tiles * steps],
            scales: vec![[0.0; TILE_COLUMNS]; tiles],
            bias: vec![[0.0; TILE_COLUMNS]; tiles],
        };
        let mut rounded = vec![[0; 2]; steps];
        for (output, row) in weights.chunks_exact(inputs).enumerate() {
            let (tile, column) = (output / TILE_COLUMNS, output % TILE_COLUMNS);
            layer.scales[tile][column] = round(row, i8::MAX.into(), rounded.as_flattened_mut());
            layer.bias[tile][column] = bias.map_or(0.0, |bias| bias[output]);
            for (step, pair) in layer.weights[tile * steps..].iter_mut().zip(&rounded) {
                step[column] = pair.map(|weight| weight as i8);
            }
        }
        layer
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        let (tiles, threads) =
            ((input.len() / self.inputs).div_ceil(TILE_ROWS), rayon::current_num_threads());
        let most_tiles = (BLOCK_BYTES / (2 * TILE_ROWS * self.inputs)).max(1);
        let blocks = tiles.div_ceil(most_tiles).max(1).next_multiple_of(threads);
        let rows = tiles.div_ceil(blocks).max(1) * TILE_ROWS;
        let blocks =
            input.par_chunks(rows * self.inputs).zip(output.par_chunks_mut(rows * self.outputs));
        blocks.for_each(|(input, output)| {
            #[cfg(target_arch = "x86_64")]
            if is_fast() {
                // SAFETY: the processor has AVX2.
                return unsafe { avx2::apply_block(self, input, output) };
            }
            self.apply_block(input, output, multiply)
        });
    }

    #[inline(always)]
    fn apply_block(
        &self,
        input: &[f32],
        output: &mut [f32],
        multiply: impl Fn(&[InputStep], &[WeightStep]) -> Sums,
    ) {
        let (rows, steps) = (input.len() / self.inputs, self.inputs.div_ceil(2));
        // The greatest input with which no sum can overflow.
        let limit = (i32::MAX as usize / (i8::MAX as usize * self.inputs)).min(i16::MAX as usize);
        let mut packed = vec![InputStep::default(); rows.div_ceil(TILE_ROWS) * steps];
        let (mut rounded, mut row_scales) = (vec![[0; 2]; steps], Vec::with_capacity(rows));
        for (row, values) in input.chunks_exact(self.inputs).enumerate() {
            row_scales.push(round(values, limit as f32, rounded.as_flattened_mut()));
            for (step, &pair) in packed[row / TILE_ROWS * steps..].iter_mut().zip(&rounded) {
                step[row % TILE_ROWS] = pair;
            }
        }
        for (tile, weights) in self.weights.chunks_exact(steps).enumerate() {
            let (first, scales, bias) = (tile * TILE_COLUMNS, &self.scales[tile], &self.bias[tile]);
            let mut rows = output.chunks_exact_mut(self.outputs).zip(&row_scales);
            for input in packed.chunks_exact(steps) {
                for (sums, (row, row_scale)) in multiply(input, weights).iter().zip(&mut rows) {
                    let mut values = [0.0; TILE_COLUMNS];
                    for at in 0..TILE_COLUMNS {
                        values[at] = sums[at] as f32 * (row_scale * scales[at]) + bias[at];
                    }
                    match row[first..].first_chunk_mut() {
                        Some(whole) => *whole = values,
                        None => row[first..].copy_from_slice(&values[..self.outputs - first]),
                    }
                }
            }
        }
    }
}

/// Scales `values` so that the greatest is `limit`, rounds them, and returns the way back.
#[inline(always)]
fn round(values: &[f32], limit: f32, rounded: &mut [i16]) -> f32 {
    // Without its sign, a float's bits are in the order of its size, and a NaN's are above all.
    let greatest = f32::from_bits(values.iter().fold(0, |most, x| most.max(x.abs().to_bits())));
    let factor = if greatest > 1e-30 { limit / greatest } else { 0.0 };
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, and unlike a cast it vectorises.
    for (to, value) in rounded.iter_mut().zip(values) {
        *to = (value * factor + 12_582_912.0).to_bits() as i16;
    }
    greatest / limit
}

fn multiply(input: &[InputStep], weights: &[WeightStep]) -> Sums {
    let mut sums = Sums::default();
    for (input, weights) in input.iter().zip(weights) {
        for (sums, &[a, b]) in sums.iter_mut().zip(input) {
            for (sum, &[x, y]) in sums.iter_mut().zip(weights) {
                *sum += i32::from(a) * i32::from(x) + i32::from(b) * i32::from(y);
            }
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m128i, __m256i, _mm256_add_epi32, _mm256_cvtepi8_epi16, _mm256_madd_epi16,
        _mm256_set1_epi32, _mm256_setzero_si256,
    };

    use bytemuck::cast;

    use super::{InputStep, Quantized, Sums, TILE_ROWS, WeightStep};

    #[target_feature(enable = "avx2")]
    pub fn apply_block(layer: &Quantized, input: &[f32], output: &mut [f32]) {
        layer.apply_block(input, output, |input, weights| multiply(input, weights));
    }

    #[target_feature(enable = "avx2")]
    #[inline(never)]
    fn multiply(input: &[InputStep], weights: &[WeightStep]) -> Sums {
        let mut sums: [[__m256i; 2]; TILE_ROWS] = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
        for (input, weights) in input.iter().zip(weights) {
            let [left, right]: [__m128i; 2] = cast(*weights);
            let (left, right) = (_mm256_cvtepi8_epi16(left), _mm256_cvtepi8_epi16(right));
            for (sums, &pair) in sums.iter_mut().zip(input) {
                let pair = _mm256_set1_epi32(cast(pair));
                sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(pair, left));
                sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(pair, right));
            }
        }
        cast(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_within_the_rounding_of_the_weights_on_any_processor() {
        let mut random = fastrand::Rng::with_seed(8);
        for (rows, inputs, outputs) in [(1, 1, 1), (7, 21, 35), (50, 3072, 16), (0, 4, 4)] {
            let mut draw = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
            let (input, weights, bias) =
                (draw(rows * inputs), draw(outputs * inputs), draw(outputs));
            let layer = Quantized::new(&weights, inputs, Some(&bias));
            let [mut output, mut portable] = [(); 2].map(|()| vec![0.0; rows * outputs]);
            layer.apply(&input, &mut output);
            layer.apply_block(&input, &mut portable, multiply);
            assert_eq!(output, portable);
            for (at, found) in output.iter().enumerate() {
                let terms = input[at / outputs * inputs..][..inputs].iter();
                let exact: f32 =
                    terms.zip(&weights[at % outputs * inputs..]).map(|(a, b)| a * b).sum();
                let error = (found - exact - bias[at % outputs]).abs();
                assert!(error < 2e-3 * (inputs as f32).sqrt(), "{error} with {inputs} inputs");
            }
        }
    }

    #[test]
    fn the_greatest_sum_does_not_overflow() {
        let mut output = [0.0];
        Quantized::new(&[-2.0; 4096], 4096, None).apply(&[3.0; 4096], &mut output);
        assert!((output[0] / (-6.0 * 4096.0) - 1.0).abs() < 1e-5);
    }
}
