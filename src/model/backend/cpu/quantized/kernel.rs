//! Chooses at run time the fastest int8 multiplication kernel that the processor supports, and
//! applies a quantised layer with it. The portable kernel, which any processor runs, is here too.

use super::inputs::{Bytes, RoundedInputs, Shorts};
use super::layer::{Int8Kernel, Int8Linear, TileSums};
#[cfg(target_arch = "aarch64")]
use super::neon as simd;
#[cfg(target_arch = "x86_64")]
use super::x86 as simd;
use crate::model::backend::cpu::blocks::for_each_block;

/// The size of the block of input that one thread keeps in its L2 cache.
const BLOCK_BYTES: usize = 192 << 10;

/// The kernels for one input format.
pub trait WithKernels: RoundedInputs {
    /// The SIMD kernels that this processor supports, fastest first.
    fn vectorised() -> Vec<Int8Kernel<Self>> {
        Vec::new()
    }

    fn values(self) -> impl Iterator<Item = i32>;
}

impl WithKernels for Shorts {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn vectorised() -> Vec<Int8Kernel<Self>> {
        simd::kernels_for_shorts()
    }

    fn values(self) -> impl Iterator<Item = i32> {
        self.0.into_iter().map(i32::from)
    }
}

impl WithKernels for Bytes {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn vectorised() -> Vec<Int8Kernel<Self>> {
        simd::kernels_for_bytes()
    }

    fn values(self) -> impl Iterator<Item = i32> {
        self.0.into_iter().map(i32::from)
    }
}

impl<I: WithKernels> Int8Kernel<I> {
    const PORTABLE: Self = Self {
        name: "portable",
        apply_block: |layer, input, output| layer.apply_block(input, output, multiply_portable),
    };

    pub fn best() -> Self {
        I::vectorised().first().copied().unwrap_or(Self::PORTABLE)
    }

    pub fn apply(self, layer: &Int8Linear<I>, input: &[f32], output: &mut [f32]) {
        let max_rows = BLOCK_BYTES / (size_of::<I>() * I::steps(layer.inputs));
        for_each_block(
            (input, layer.inputs),
            (output, layer.outputs),
            max_rows,
            |input, output| {
                // SAFETY: an `Int8Kernel` exists only if the processor has its instructions.
                unsafe { (self.apply_block)(layer, input, output) }
            },
        );
    }
}

/// Whether this processor has a kernel that makes int8 faster than `f32`.
pub fn has_fast_int8() -> bool {
    !Bytes::vectorised().is_empty()
}

fn multiply_portable<I: WithKernels>(input: &[[I; 6]], weights: &[I::Weights]) -> TileSums<6, 1> {
    let mut sums = TileSums::<6, 1>::default();
    for (input, weights) in input.iter().zip(weights) {
        let by_output = bytemuck::bytes_of(weights).chunks_exact(I::INPUTS);
        for ([sums], &values) in sums.iter_mut().zip(input) {
            for (sum, weights) in sums.iter_mut().zip(by_output.clone()) {
                let terms = values.values().zip(weights);
                *sum += terms.map(|(value, &weight)| value * i32::from(weight as i8)).sum::<i32>();
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result of the portable kernel, which every other kernel must give too.
    fn product<I: WithKernels>(layer: &Int8Linear<I>, input: &[f32]) -> Vec<f32> {
        let product = |kernel: Int8Kernel<I>| {
            let mut output = vec![0.0; input.len() / layer.inputs * layer.outputs];
            kernel.apply(layer, input, &mut output);
            output
        };
        let output = product(Int8Kernel::PORTABLE);
        for kernel in I::vectorised() {
            assert_eq!(product(kernel), output, "{}", kernel.name);
        }
        output
    }

    fn check_rounding<I: WithKernels>(tolerance: f32) {
        let mut random = fastrand::Rng::with_seed(8);
        for (rows, inputs, outputs) in [(1, 1, 1), (7, 21, 35), (50, 3072, 16), (0, 4, 4)] {
            let mut draw = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
            let (input, weights, bias) =
                (draw(rows * inputs), draw(outputs * inputs), draw(outputs));
            let output = product(&Int8Linear::<I>::new(&weights, inputs, Some(&bias)), &input);
            for (at, found) in output.iter().enumerate() {
                let terms = input[at / outputs * inputs..][..inputs].iter();
                let exact: f32 =
                    terms.zip(&weights[at % outputs * inputs..]).map(|(a, b)| a * b).sum();
                let error = (found - exact - bias[at % outputs]).abs();
                assert!(error < tolerance * (inputs as f32).sqrt(), "{error} with {inputs} inputs");
            }
        }
    }

    #[test]
    fn products_are_within_their_rounding_on_any_processor() {
        check_rounding::<Shorts>(2e-3);
        check_rounding::<Bytes>(6e-3);
    }

    #[test]
    fn the_greatest_sums_do_not_overflow() {
        for (weight, value) in [(-2.0, 3.0), (2.0, 3.0), (2.0, -3.0)] {
            let (weights, input) = ([weight; 4096], [value; 4096]);
            let shorts = product(&Int8Linear::<Shorts>::new(&weights, 4096, None), &input);
            let bytes = product(&Int8Linear::<Bytes>::new(&weights, 4096, None), &input);
            for found in [shorts[0], bytes[0]] {
                assert!((found / (weight * value * 4096.0) - 1.0).abs() < 1e-5, "{found}");
            }
        }
    }

    #[test]
    fn no_pattern_of_weights_overflows_a_kernels_narrow_sums() {
        // Each output has another choice among -1, 0 and 1 for each of its eight weights.
        let digit = |at: u32| (at / 8 / 3_u32.pow(at % 8) % 3) as f32 - 1.0;
        let weights: Vec<_> = (0..8 * 3_u32.pow(8)).map(digit).collect();
        let output = product(&Int8Linear::<Bytes>::new(&weights, 8, None), &[1.0; 8]);
        for (found, weights) in output.iter().zip(weights.chunks(8)) {
            assert!((found - weights.iter().sum::<f32>()).abs() < 0.15, "{found} for {weights:?}");
        }
    }

    #[test]
    fn a_nan_in_the_input_reaches_the_output() {
        let (layer, mut output) = (Int8Linear::<Bytes>::new(&[1.0; 8], 8, None), [0.0]);
        for nan in [f32::NAN, -f32::NAN] {
            Int8Kernel::best().apply(
                &layer,
                &[1.0, nan, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
                &mut output,
            );
            assert!(output[0].is_nan());
        }
    }

    /// `scripts/checks/check-arm` sets this, so that it cannot pass on the portable kernel alone.
    #[test]
    fn the_expected_kernel_is_chosen() {
        let best = Int8Kernel::<Bytes>::best().name;
        assert_eq!(has_fast_int8(), best != "portable");
        assert!(
            std::env::var("LEXSUB_EXPECTED_KERNEL").map_or(true, |name| name == best),
            "{best}"
        );
    }
}
