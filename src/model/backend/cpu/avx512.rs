//! A linear layer in `f32` for processors with AVX-512, which the CPU backend prefers to rten's.
//!
//! rten's AVX-512 kernel is sized for processors with one 512-bit multiplier, and reaches under two
//! thirds of the peak rate of a server core, which has two.

use std::arch::x86_64::{__m512, _MM_HINT_T1, _mm_prefetch, _mm512_fmadd_ps, _mm512_set1_ps};

use super::blocks::{TILE_ROWS, for_each_block};

/// The number of outputs whose weights are stored together, as a panel. With 32, a tile of sums
/// fills 24 of the 32 registers.
const PANEL: usize = 32;
/// The size of the block of input that one thread keeps in its L2 cache, beside two panels.
const BLOCK_BYTES: usize = 384 << 10;

/// One value for each output of a panel: the weights of one input, the biases, or the sums.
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
    /// The first panel's weights for each input, then the next panel's.
    weights: Vec<PanelRow>,
    bias: Vec<PanelRow>,
}

impl Avx512Linear {
    /// Packs the weights, or returns `None` if the processor lacks AVX-512. `weights` has a row of
    /// `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>) -> Option<Self> {
        if !is_x86_feature_detected!("avx512f") {
            return None;
        }
        let outputs = weights.len() / inputs;
        let panel_row = |values: &[f32], first: usize, stride: usize| {
            let value = |at| values.get(first + at * stride).copied().unwrap_or_default();
            PanelRow { values: std::array::from_fn(value) }
        };
        let panels = weights.chunks(PANEL * inputs);
        let panel_rows =
            panels.flat_map(|rows| (0..inputs).map(move |input| panel_row(rows, input, inputs)));
        let bias = (0..outputs).step_by(PANEL).map(|at| panel_row(bias.unwrap_or_default(), at, 1));
        let mut weights = Vec::with_capacity(outputs.div_ceil(PANEL) * inputs);
        weights.extend(panel_rows);
        Some(Self { inputs, outputs, weights, bias: bias.collect() })
    }

    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        let max_rows = BLOCK_BYTES / (4 * self.inputs);
        for_each_block((input, self.inputs), (output, self.outputs), max_rows, |input, output| {
            // SAFETY: `new` has found AVX-512.
            unsafe { self.apply_block(input, output) }
        });
    }

    #[target_feature(enable = "avx512f")]
    fn apply_block(&self, input: &[f32], output: &mut [f32]) {
        let Self { inputs, outputs, .. } = *self;
        let mut packed = vec![[0.0; TILE_ROWS]; input.len().div_ceil(TILE_ROWS * inputs) * inputs];
        for (row, values) in input.chunks_exact(inputs).enumerate() {
            for (step, &value) in packed[row / TILE_ROWS * inputs..].iter_mut().zip(values) {
                step[row % TILE_ROWS] = value;
            }
        }
        for (panel, weights) in self.weights.chunks_exact(inputs).enumerate() {
            let (first, mut rows) = (panel * PANEL, output.chunks_exact_mut(outputs));
            for (tile, input) in packed.chunks_exact(inputs).enumerate() {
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

/// Multiplies one tile of input rows by one panel. The first four tiles of a block each prefetch a
/// quarter of the next panel, so that the next panel does not wait for memory.
#[target_feature(enable = "avx512f")]
#[inline(never)]
fn multiply(
    input: &[[f32; TILE_ROWS]],
    weights: &[PanelRow],
    bias: PanelRow,
    tile: usize,
) -> [PanelRow; TILE_ROWS] {
    let mut sums = [bias.vectors(); TILE_ROWS];
    let ahead = weights.as_ptr_range().end.cast::<[f32; PANEL / 4]>();
    let ahead = ahead.wrapping_add(tile.min(3) * weights.len());
    for (step, (input, weights)) in input.iter().zip(weights).enumerate() {
        _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(step).cast());
        let [left, right] = weights.vectors();
        for (sums, &value) in sums.iter_mut().zip(input) {
            let value = _mm512_set1_ps(value);
            *sums = [_mm512_fmadd_ps(value, left, sums[0]), _mm512_fmadd_ps(value, right, sums[1])];
        }
    }
    sums.map(|vectors| PanelRow { vectors })
}
