//! Chooses at run time the fastest int8 multiplication kernel that the processor supports, and
//! applies a quantised layer with it. The portable kernel, which any processor runs, is here too.

use super::layer::{InputStep, Int8Linear, TileSums, WeightStep};
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::model::backend::cpu::blocks::for_each_block;

/// The size of the block of input that one thread keeps in its L2 cache.
const BLOCK_BYTES: usize = 192 << 10;

/// A kernel that this processor can run: a SIMD kernel is only made after its instructions have
/// been detected.
#[derive(Clone, Copy)]
pub struct Int8Kernel {
    pub name: &'static str,
    apply_block: unsafe fn(&Int8Linear, &[f32], &mut [f32]),
}

impl Int8Kernel {
    const PORTABLE: Self = Self {
        name: "portable",
        apply_block: |layer, input, output| layer.apply_block(input, output, multiply_portable),
    };

    /// The SIMD kernels that this processor supports, fastest first.
    fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let vectorised = [
            (is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni"))
                .then_some(Self { name: "avx512", apply_block: x86::apply_avx512 }),
            is_x86_feature_detected!("avx2")
                .then_some(Self { name: "avx2", apply_block: x86::apply_avx2 }),
        ];
        // NEON multiplies 16-bit integers no faster than it does floats.
        #[cfg(not(target_arch = "x86_64"))]
        let vectorised: [Option<Self>; 0] = [];
        vectorised.into_iter().flatten()
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }

    pub fn apply(self, layer: &Int8Linear, input: &[f32], output: &mut [f32]) {
        let max_rows = BLOCK_BYTES / (2 * layer.inputs);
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
    Int8Kernel::available().next().is_some()
}

fn multiply_portable(input: &[InputStep<6>], weights: &[WeightStep]) -> TileSums<6, 1> {
    let mut sums = TileSums::<6, 1>::default();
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
            let layer = Int8Linear::new(&weights, inputs, Some(&bias));
            let product = |kernel: Int8Kernel| {
                let mut output = vec![0.0; rows * outputs];
                kernel.apply(&layer, &input, &mut output);
                output
            };
            let output = product(Int8Kernel::PORTABLE);
            for kernel in Int8Kernel::available() {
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
        let layer = Int8Linear::new(&[-2.0; 4096], 4096, None);
        Int8Kernel::best().apply(&layer, &[3.0; 4096], &mut output);
        assert!((output[0] / (-6.0 * 4096.0) - 1.0).abs() < 1e-5);
    }
}
