//! A linear layer for processors with AVX-512, in `f32` or in `bf16`. Two `bf16` inputs take the
//! place of one `f32`, so the packing and the loops are the same for both.
//!
//! The CPU backend prefers this to rten's `f32` kernel, which is sized for processors with one
//! 512-bit multiplier, and reaches under two thirds of the peak rate of a server core with two.

use std::arch::x86_64::{
    __m512, __m512bh, _MM_HINT_T1, _mm_prefetch, _mm512_dpbf16_ps, _mm512_fmadd_ps, _mm512_set1_ps,
};
use std::borrow::Cow;

use half::bf16;

use super::blocks::{TILE_ROWS, for_each_block};

/// The number of outputs whose weights are stored together, as a panel. With 32, a tile of sums
/// fills 24 of the 32 registers.
const PANEL: usize = 32;
/// The size of the block of input that one thread keeps in its L2 cache, beside two panels.
const BLOCK_BYTES: usize = 384 << 10;

/// One value for each output of a panel: the weights of one step, the biases, or the sums.
#[derive(Clone, Copy)]
#[repr(C)]
union PanelRow {
    values: [f32; PANEL],
    vectors: [__m512; 2],
}

impl PanelRow {
    #[inline(always)]
    fn values(self) -> [f32; PANEL] {
        // SAFETY: both fields are the same 32 floats.
        unsafe { self.values }
    }

    #[inline(always)]
    fn vectors(self) -> [__m512; 2] {
        // SAFETY: as above.
        unsafe { self.vectors }
    }
}

pub struct Avx512Linear {
    inputs: usize,
    outputs: usize,
    is_bf16: bool,
    /// The first panel's weights for each step of the inner loop, then the next panel's.
    weights: Vec<PanelRow>,
    bias: Vec<PanelRow>,
}

impl Avx512Linear {
    /// Packs the weights, or returns `None` if the processor lacks the instructions. `weights` has
    /// a row of `inputs` values for each output.
    pub fn new(
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
        is_bf16: bool,
    ) -> Option<Self> {
        if !is_x86_feature_detected!("avx512f")
            || is_bf16 && !is_x86_feature_detected!("avx512bf16")
        {
            return None;
        }
        let outputs = weights.len() / inputs;
        let panel_row = |values: &[f32], first: usize, stride: usize| {
            let value = |at| values.get(first + at * stride).copied().unwrap_or_default();
            PanelRow { values: std::array::from_fn(value) }
        };
        let (weights, steps) = as_steps(weights, inputs, is_bf16);
        let panels = weights.chunks(PANEL * steps);
        let panel_rows =
            panels.flat_map(|rows| (0..steps).map(move |step| panel_row(rows, step, steps)));
        let bias = (0..outputs).step_by(PANEL).map(|at| panel_row(bias.unwrap_or_default(), at, 1));
        let mut weights = Vec::with_capacity(outputs.div_ceil(PANEL) * steps);
        weights.extend(panel_rows);
        Some(Self { inputs, outputs, is_bf16, weights, bias: bias.collect() })
    }

    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        let max_rows = BLOCK_BYTES / (4 * self.inputs);
        for_each_block((input, self.inputs), (output, self.outputs), max_rows, |input, output| {
            // SAFETY: `new` has found these instructions.
            unsafe {
                if self.is_bf16 {
                    self.apply_bf16(input, output)
                } else {
                    self.apply_f32(input, output)
                }
            }
        });
    }

    #[target_feature(enable = "avx512f")]
    fn apply_f32(&self, input: &[f32], output: &mut [f32]) {
        self.apply_block(input, output, |input, weights, bias, tile| {
            multiply(input, weights, bias, tile, |sum, a, b| _mm512_fmadd_ps(a, b, sum))
        });
    }

    #[target_feature(enable = "avx512f,avx512bf16")]
    fn apply_bf16(&self, input: &[f32], output: &mut [f32]) {
        // SAFETY: both types are 512 plain bits.
        let pairs = |vector| unsafe { std::mem::transmute::<__m512, __m512bh>(vector) };
        self.apply_block(input, output, |input, weights, bias, tile| {
            multiply(input, weights, bias, tile, |sum, a, b| {
                _mm512_dpbf16_ps(sum, pairs(a), pairs(b))
            })
        });
    }

    #[inline(always)]
    fn apply_block(
        &self,
        input: &[f32],
        output: &mut [f32],
        multiply: impl Fn(&[[f32; TILE_ROWS]], &[PanelRow], PanelRow, usize) -> [PanelRow; TILE_ROWS],
    ) {
        let (outputs, (input, steps)) = (self.outputs, as_steps(input, self.inputs, self.is_bf16));
        let mut packed = vec![[0.0; TILE_ROWS]; input.len().div_ceil(TILE_ROWS * steps) * steps];
        for (row, values) in input.chunks_exact(steps).enumerate() {
            for (step, &value) in packed[row / TILE_ROWS * steps..].iter_mut().zip(values) {
                step[row % TILE_ROWS] = value;
            }
        }
        for (panel, weights) in self.weights.chunks_exact(steps).enumerate() {
            let (first, mut rows) = (panel * PANEL, output.chunks_exact_mut(outputs));
            for (tile, input) in packed.chunks_exact(steps).enumerate() {
                let sums = multiply(input, weights, self.bias[panel], tile);
                for (sums, row) in sums.iter().zip(&mut rows) {
                    match row[first..].first_chunk_mut() {
                        Some(whole) => *whole = sums.values(),
                        None => row[first..].copy_from_slice(&sums.values()[..outputs - first]),
                    }
                }
            }
        }
    }
}

/// Rows of `inputs` values as the inner loop takes them, and the steps in a row. In `bf16`, the
/// bits of a step are two rounded values.
#[inline(always)]
fn as_steps(rows: &[f32], inputs: usize, is_bf16: bool) -> (Cow<'_, [f32]>, usize) {
    if !is_bf16 {
        return (rows.into(), inputs);
    }
    let steps = inputs.div_ceil(2);
    let mut pairs = vec![0.0f32; rows.len() / inputs * steps];
    for (pairs, row) in pairs.chunks_exact_mut(steps).zip(rows.chunks_exact(inputs)) {
        let halves: &mut [bf16] = bytemuck::cast_slice_mut(pairs);
        halves.iter_mut().zip(row).for_each(|(to, &value)| *to = bf16::from_f32(value));
    }
    (pairs.into(), steps)
}

/// Multiplies one tile of input rows by one panel. The first four tiles of a block each prefetch a
/// quarter of the next panel, so that the next panel does not wait for memory.
#[target_feature(enable = "avx512f")]
#[inline]
fn multiply(
    input: &[[f32; TILE_ROWS]],
    weights: &[PanelRow],
    bias: PanelRow,
    tile: usize,
    add_product: impl Fn(__m512, __m512, __m512) -> __m512,
) -> [PanelRow; TILE_ROWS] {
    let mut sums = [bias.vectors(); TILE_ROWS];
    let ahead = weights.as_ptr_range().end.cast::<[f32; PANEL / 4]>();
    let ahead = ahead.wrapping_add(tile.min(3) * weights.len());
    for (step, (input, weights)) in input.iter().zip(weights).enumerate() {
        _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(step).cast());
        let [left, right] = weights.vectors();
        for (sums, &value) in sums.iter_mut().zip(input) {
            let value = _mm512_set1_ps(value);
            *sums = [add_product(sums[0], value, left), add_product(sums[1], value, right)];
        }
    }
    sums.map(|vectors| PanelRow { vectors })
}
