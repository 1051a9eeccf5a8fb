//! A linear layer with 8-bit weights: how they are quantised and packed, and the loop over tiles
//! that all kernels share. A kernel supplies only the innermost integer multiplication.

/// The number of outputs whose weights are stored together, as a panel.
const PANEL: usize = 16;
/// The most panels in any kernel's tile. The weights are padded to a multiple of it.
const MAX_PANELS: usize = 2;

/// One step of the inner loop covers two adjacent inputs. These are their values in each row of a
/// tile.
pub type InputStep<const ROWS: usize> = [[i16; 2]; ROWS];
/// The weights of a step's two inputs, for each output of a panel.
pub type WeightStep = [[i8; 2]; PANEL];
/// The integer results of one tile, by row, panel and output.
pub type TileSums<const ROWS: usize, const PANELS: usize> = [[[i32; PANEL]; PANELS]; ROWS];

pub struct Int8Linear {
    pub inputs: usize,
    pub outputs: usize,
    /// All the steps of the first panel, then those of the next panel.
    weights: Vec<WeightStep>,
    /// For each output, the factor that turns its 8-bit weights back into floats.
    scales: Vec<[f32; PANEL]>,
    bias: Vec<[f32; PANEL]>,
}

impl Int8Linear {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>) -> Self {
        let (outputs, steps) = (weights.len() / inputs, inputs.div_ceil(2));
        let panels = outputs.div_ceil(PANEL).next_multiple_of(MAX_PANELS);
        let mut layer = Self {
            inputs,
            outputs,
            weights: vec![WeightStep::default(); panels * steps],
            scales: vec![[0.0; PANEL]; panels],
            bias: vec![[0.0; PANEL]; panels],
        };
        let mut rounded = vec![[0; 2]; steps];
        for (output, row) in weights.chunks_exact(inputs).enumerate() {
            let (panel, column) = (output / PANEL, output % PANEL);
            layer.scales[panel][column] = quantize(row, i8::MAX.into(), rounded.as_flattened_mut());
            layer.bias[panel][column] = bias.map_or(0.0, |bias| bias[output]);
            for (step, pair) in layer.weights[panel * steps..].iter_mut().zip(&rounded) {
                step[column] = pair.map(|weight| weight as i8);
            }
        }
        layer
    }

    /// Quantises a block of input rows, calls `multiply` on each tile, and writes the results as
    /// floats.
    #[inline(always)]
    pub fn apply_block<const ROWS: usize, const PANELS: usize>(
        &self,
        input: &[f32],
        output: &mut [f32],
        multiply: impl Fn(&[InputStep<ROWS>], &[WeightStep]) -> TileSums<ROWS, PANELS>,
    ) {
        let (rows, steps) = (input.len() / self.inputs, self.inputs.div_ceil(2));
        // The largest quantised input with which no sum can overflow.
        let limit = (i32::MAX as usize / (i8::MAX as usize * self.inputs)).min(i16::MAX as usize);
        let mut packed = vec![[[0; 2]; ROWS]; rows.div_ceil(ROWS) * steps];
        let (mut rounded, mut row_scales) = (vec![[0; 2]; steps], Vec::with_capacity(rows));
        for (row, values) in input.chunks_exact(self.inputs).enumerate() {
            row_scales.push(quantize(values, limit as f32, rounded.as_flattened_mut()));
            for (step, &pair) in packed[row / ROWS * steps..].iter_mut().zip(&rounded) {
                step[row % ROWS] = pair;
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
    fn write(&self, panel: usize, sums: &[i32; PANEL], row_scale: f32, row: &mut [f32]) {
        let (scales, bias) = (&self.scales[panel], &self.bias[panel]);
        let mut values = [0.0; PANEL];
        for at in 0..PANEL {
            values[at] = sums[at] as f32 * (row_scale * scales[at]) + bias[at];
        }
        let rest = row.get_mut(panel * PANEL..).unwrap_or_default();
        match rest.first_chunk_mut() {
            Some(whole) => *whole = values,
            None => rest.copy_from_slice(&values[..rest.len()]),
        }
    }
}

/// Scales `values` so that the largest magnitude is `limit`, rounds them into `rounded`, and
/// returns the factor that undoes the scaling.
#[inline(always)]
fn quantize(values: &[f32], limit: f32, rounded: &mut [i16]) -> f32 {
    // Without the sign bit, floats order as their bits do, and a NaN is above all others.
    let largest = f32::from_bits(values.iter().fold(0, |max, x| max.max(x.abs().to_bits())));
    let factor = if largest > 1e-30 { limit / largest } else { 0.0 };
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, and unlike a cast it
    // vectorises.
    for (to, value) in rounded.iter_mut().zip(values) {
        *to = (value * factor + 12_582_912.0).to_bits() as i16;
    }
    largest / limit
}
