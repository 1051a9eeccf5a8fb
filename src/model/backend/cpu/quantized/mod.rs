//! Matrix products with 8-bit weights, for `--precision int8`.
//!
//! Each output's weights have a scale of their own, and so has each row of the input, which is
//! rounded to 16 bits. AVX2 multiplies those as fast as it does bytes, without the saturation of its
//! byte instruction, and T5's few huge activations do not flatten the rest. The sums are exact
//! integers, so every processor gives the same result.

#[cfg(target_arch = "x86_64")]
mod x86;

use super::blocks::for_each_block;

/// The outputs whose weights lie together.
const PANEL: usize = 16;
/// In the tile of any kernel.
const MOST_PANELS: usize = 2;
/// The part of the input that one thread keeps in its second-level cache.
const BLOCK_BYTES: usize = 192 << 10;

/// Two neighbouring inputs of each row of a tile.
type InputStep<const ROWS: usize> = [[i16; 2]; ROWS];
/// The weights of those two inputs for each output of a panel.
type WeightStep = [[i8; 2]; PANEL];
type Sums<const ROWS: usize, const PANELS: usize> = [[[i32; PANEL]; PANELS]; ROWS];

pub struct Quantized {
    inputs: usize,
    outputs: usize,
    /// All the steps of the first panel, then of the next.
    weights: Vec<WeightStep>,
    scales: Vec<[f32; PANEL]>,
    bias: Vec<[f32; PANEL]>,
}

/// Only [`Kernel::available`] makes one, so the processor can run it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    apply: unsafe fn(&Quantized, &[f32], &mut [f32]),
}

impl Kernel {
    const PORTABLE: Self = Self {
        name: "portable",
        apply: |layer, input, output| layer.apply_block(input, output, multiply),
    };

    /// The fastest first.
    fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let vectorised = [
            (is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni"))
                .then_some(Self { name: "avx512", apply: x86::apply_avx512 }),
            is_x86_feature_detected!("avx2")
                .then_some(Self { name: "avx2", apply: x86::apply_avx2 }),
        ];
        // NEON multiplies 16-bit integers no faster than it does floats.
        #[cfg(not(target_arch = "x86_64"))]
        let vectorised: [Option<Self>; 0] = [];
        vectorised.into_iter().flatten()
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }
}

/// Whether this processor has a kernel that makes these products faster than those in `f32`.
pub fn has_fast_int8() -> bool {
    Kernel::available().next().is_some()
}

impl Quantized {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>) -> Self {
        let (outputs, steps) = (weights.len() / inputs, inputs.div_ceil(2));
        let panels = outputs.div_ceil(PANEL).next_multiple_of(MOST_PANELS);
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
            layer.scales[panel][column] = round(row, i8::MAX.into(), rounded.as_flattened_mut());
            layer.bias[panel][column] = bias.map_or(0.0, |bias| bias[output]);
            for (step, pair) in layer.weights[panel * steps..].iter_mut().zip(&rounded) {
                step[column] = pair.map(|weight| weight as i8);
            }
        }
        layer
    }

    pub fn apply(&self, kernel: Kernel, input: &[f32], output: &mut [f32]) {
        let most_rows = BLOCK_BYTES / (2 * self.inputs);
        for_each_block((input, self.inputs), (output, self.outputs), most_rows, |input, output| {
            // SAFETY: a `Kernel` exists only if the processor has the instructions that it needs.
            unsafe { (kernel.apply)(self, input, output) }
        });
    }

    #[inline(always)]
    fn apply_block<const ROWS: usize, const PANELS: usize>(
        &self,
        input: &[f32],
        output: &mut [f32],
        multiply: impl Fn(&[InputStep<ROWS>], &[WeightStep]) -> Sums<ROWS, PANELS>,
    ) {
        let (rows, steps) = (input.len() / self.inputs, self.inputs.div_ceil(2));
        // The greatest input with which no sum can overflow.
        let limit = (i32::MAX as usize / (i8::MAX as usize * self.inputs)).min(i16::MAX as usize);
        let mut packed = vec![[[0; 2]; ROWS]; rows.div_ceil(ROWS) * steps];
        let (mut rounded, mut row_scales) = (vec![[0; 2]; steps], Vec::with_capacity(rows));
        for (row, values) in input.chunks_exact(self.inputs).enumerate() {
            row_scales.push(round(values, limit as f32, rounded.as_flattened_mut()));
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

    /// Scales one row's sums back. A panel may reach past the last output.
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

fn multiply(input: &[InputStep<6>], weights: &[WeightStep]) -> Sums<6, 1> {
    let mut sums = Sums::<6, 1>::default();
    for (input, weights) in input.iter().zip(weights) {
        for ([sums], &[a, b]) in sums.iter_mut().zip(input) {
            for (sum, &[x, y]) in sums.iter_mut().zip(weights) {
                *sum += i32::from(a) * i32::from(x) + i32::from(b) * i32::from(y);
            }
        }
    }
    sums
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
            let product = |kernel| {
                let mut output = vec![0.0; rows * outputs];
                layer.apply(kernel, &input, &mut output);
                output
            };
            let output = product(Kernel::PORTABLE);
            for kernel in Kernel::available() {
                assert_eq!(product(kernel), output, "{}", kernel.name);
            }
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
        Quantized::new(&[-2.0; 4096], 4096, None).apply(Kernel::best(), &[3.0; 4096], &mut output);
        assert!((output[0] / (-6.0 * 4096.0) - 1.0).abs() < 1e-5);
    }
}
