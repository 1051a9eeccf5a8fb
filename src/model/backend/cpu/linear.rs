//! A dense layer, with its weights packed for the best kernel that the processor has.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::matrix::Matrix;
use super::quantized::{Kernel, Quantized};
#[cfg(target_arch = "x86_64")]
use super::wide::Wide;
use crate::error::{Error, Result};
use crate::model::backend::effort;

thread_local! {
    /// Holds rten's kernel for this processor. It cannot be shared among threads.
    static GEMM: GemmExecutor = GemmExecutor::new();
}

pub struct Linear {
    outputs: usize,
    weights: Weights,
}

enum Weights {
    Float(PackedBMatrix<f32>, Option<Vec<f32>>),
    #[cfg(target_arch = "x86_64")]
    Wide(Wide),
    Int8(Quantized),
}

pub fn kernel_name(int8: bool) -> String {
    match int8 {
        true => format!("int8-{}", Kernel::best().name),
        false => GEMM.with(|gemm| gemm.kernel_name().to_owned()),
    }
}

impl Linear {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>, int8: bool) -> Self {
        let outputs = weights.len() / inputs;
        if int8 {
            return Self { outputs, weights: Weights::Int8(Quantized::new(weights, inputs, bias)) };
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(wide) = Wide::new(weights, inputs, bias) {
            return Self { outputs, weights: Weights::Wide(wide) };
        }
        let weights = NdTensorView::from_data([outputs, inputs], weights);
        let packed = GEMM.with(|gemm| gemm.prepack_b(weights.transposed()));
        Self { outputs, weights: Weights::Float(packed, bias.map(<[f32]>::to_vec)) }
    }

    pub fn apply(&self, input: &Matrix) -> Result<Matrix> {
        let mut output = Matrix::unwritten(input.height(), self.outputs);
        let weight_bytes = if matches!(self.weights, Weights::Int8(_)) { 1 } else { 4 };
        let bytes = 4 * (input.values().len() + output.values().len())
            + weight_bytes * self.outputs * input.columns;
        effort::record([input.height(), self.outputs], input.columns, bytes);
        match &self.weights {
            Weights::Int8(layer) => {
                layer.apply(Kernel::best(), input.values(), output.values_mut())
            }
            #[cfg(target_arch = "x86_64")]
            Weights::Wide(layer) => layer.apply(input.values(), output.values_mut()),
            Weights::Float(weights, bias) => {
                let input =
                    NdTensorView::from_data([input.height(), input.columns], input.values());
                let bias = bias.as_deref().map(BiasVector::Row);
                let options = GemmOptions { bias, ..GemmOptions::default() };
                let (input, weights) = (GemmInputA::Unpacked(input), GemmInputB::Packed(weights));
                GEMM.with(|gemm| gemm.gemm(output.values_mut(), input, weights, options))
                    .map_err(Error::internal)?;
            }
        }
        Ok(output)
    }
}
