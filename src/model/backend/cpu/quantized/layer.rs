//! A linear layer with 8-bit weights: how they are quantised and packed, and the loop over tiles
//! that all kernels share. A kernel supplies only the innermost integer multiplication.

use bytemuck::Zeroable;

use super::inputs::{PANEL, RoundedInputs, RowScale, quantize_symmetric};

/// The most panels in any kernel's tile. The weights are padded to a multiple of it.
const MAX_PANELS: usize = 2;

/// The integer results of one tile, by row, panel and output.
pub type TileSums<const ROWS: usize, const PANELS: usize> = [[[i32; PANEL]; PANELS]; ROWS];

pub struct Int8Linear<I: RoundedInputs> {
    pub inputs: usize,
    pub outputs: usize,
    /// All the steps of the first panel, then those of the next panel.
    weights: Vec<I::Weights>,
    panels: Vec<PanelTerms>,
}

/// A kernel that this processor can run: a SIMD kernel is only made after its instructions have
/// been detected.
#[derive(Clone, Copy)]
pub struct Int8Kernel<I: RoundedInputs> {
    pub name: &'static str,
    pub(super) apply_block: unsafe fn(&Int8Linear<I>, &[f32], &mut [f32]),
}

/// What turns the integer sum of each of a panel's outputs into a float.
#[derive(Clone, Default)]
struct PanelTerms {
    scales: [f32; PANEL],
    bias: [f32; PANEL],
    /// The sum of the rounded weights, by which an input's zero point is taken out again.
    weight_sums: [i32; PANEL],
}

impl<I: RoundedInputs> Int8Linear<I> {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>) -> Self {
        let (outputs, steps) = (weights.len() / inputs, I::steps(inputs));
        let panels = outputs.div_ceil(PANEL).next_multiple_of(MAX_PANELS);
        let mut layer = Self {
            inputs,
            outputs,
            weights: vec![I::Weights::zeroed(); panels * steps],
            panels: vec![PanelTerms::default(); panels],
        };
        let mut rounded = vec![0; steps * I::INPUTS];
        for (output, row) in weights.chunks_exact(inputs).enumerate() {
            let (panel, column) = (output / PANEL, output % PANEL);
            let terms = &mut layer.panels[panel];
            terms.scales[column] = quantize_symmetric(row, I::weight_limit(row), &mut rounded);
            terms.bias[column] = bias.map_or(0.0, |bias| bias[output]);
            terms.weight_sums[column] = rounded.iter().map(|&weight| i32::from(weight)).sum();
            let by_step = rounded.chunks_exact(I::INPUTS);
            for (step, values) in layer.weights[panel * steps..].iter_mut().zip(by_step) {
                let bytes = &mut bytemuck::bytes_of_mut(step)[column * I::INPUTS..];
                bytes.iter_mut().zip(values).for_each(|(byte, &weight)| *byte = weight as u8);
            }
        }
        layer
    }

    /// Quantises a block of input rows, calls `multiply` on each tile, and writes the results as
    /// floats. `multiply` gets the steps of the tile's rows, and those of each of its panels.
    #[inline(always)]
    pub fn apply_block<const ROWS: usize, const PANELS: usize>(
        &self,
        input: &[f32],
        output: &mut [f32],
        multiply: impl Fn(&[[I; ROWS]], &[I::Weights]) -> TileSums<ROWS, PANELS>,
    ) {
        self.apply_block_with(input, output, I::quantize, multiply);
    }

    /// Like [`Self::apply_block`], for a kernel that quantises the rows in its own way.
    #[inline(always)]
    pub fn apply_block_with<const ROWS: usize, const PANELS: usize>(
        &self,
        input: &[f32],
        output: &mut [f32],
        quantize: impl Fn(&[f32], &mut [I]) -> RowScale,
        multiply: impl Fn(&[[I; ROWS]], &[I::Weights]) -> TileSums<ROWS, PANELS>,
    ) {
        let (rows, steps) = (input.len() / self.inputs, I::steps(self.inputs));
        let mut packed = vec![[I::zeroed(); ROWS]; rows.div_ceil(ROWS) * steps];
        let (mut rounded, mut row_scales) = (vec![I::zeroed(); steps], Vec::with_capacity(rows));
        for (row, values) in input.chunks_exact(self.inputs).enumerate() {
            row_scales.push(quantize(values, &mut rounded));
            for (step, &values) in packed[row / ROWS * steps..].iter_mut().zip(&rounded) {
                step[row % ROWS] = values;
            }
        }
        for (first, weights) in (0..).step_by(PANELS).zip(self.weights.chunks_exact(PANELS * steps))
        {
            let mut rows = output.chunks_exact_mut(self.outputs).zip(&row_scales);
            for input in packed.chunks_exact(steps) {
                for (sums, (row, &scale)) in multiply(input, weights).iter().zip(&mut rows) {
                    for (panel, sums) in (first..).zip(sums) {
                        self.write(panel, sums, scale, row);
                    }
                }
            }
        }
    }

    /// Dequantises one panel of a row's sums and adds the bias. The last panel may reach past the
    /// last output.
    #[inline(always)]
    fn write(&self, panel: usize, sums: &[i32; PANEL], row_scale: RowScale, row: &mut [f32]) {
        let PanelTerms { scales, bias, weight_sums } = &self.panels[panel];
        let mut values = [0.0; PANEL];
        for at in 0..PANEL {
            let sum = sums[at].wrapping_sub(row_scale.zero.wrapping_mul(weight_sums[at]));
            values[at] = sum as f32 * (row_scale.scale * scales[at]) + bias[at];
        }
        let rest = row.get_mut(panel * PANEL..).unwrap_or_default();
        match rest.first_chunk_mut() {
            Some(whole) => *whole = values,
            None => rest.copy_from_slice(&values[..rest.len()]),
        }
    }
}
