//! A linear layer of the CPU backend. It chooses the fastest multiplication kernel that the
//! processor supports, and packs its weights for that kernel once, when the model is loaded.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

#[cfg(target_arch = "x86_64")]
use super::avx512::Avx512Linear;
use super::matrix::CpuMatrix;
use super::quantized::{Int8Kernel, Int8Linear};
use crate::error::{Error, Result};
use crate::model::backend::flops;

thread_local! {
    /// Holds rten's kernel for this processor. It cannot be shared among threads.
    static GEMM: GemmExecutor = GemmExecutor::new();
}

pub struct CpuLinear {
    outputs: usize,
    weights: PackedWeights,
}

enum PackedWeights {
    Rten {
        packed: PackedBMatrix<f32>,
        bias: Option<Vec<f32>>,
    },
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512Linear),
    Int8(Int8Linear),
}

/// The name of the multiplication kernel, for a progress message.
pub fn kernel_name(int8: bool) -> String {
    match int8 {
        true => format!("int8-{}", Int8Kernel::best().name),
        false => GEMM.with(|gemm| gemm.kernel_name().to_owned()),
    }
}

impl CpuLinear {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>, int8: bool) -> Self {
        let outputs = weights.len() / inputs;
        if int8 {
            return Self {
                outputs,
                weights: PackedWeights::Int8(Int8Linear::new(weights, inputs, bias)),
            };
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(layer) = Avx512Linear::new(weights, inputs, bias) {
            return Self { outputs, weights: PackedWeights::Avx512(layer) };
        }
        let weights = NdTensorView::from_data([outputs, inputs], weights);
        let packed = GEMM.with(|gemm| gemm.prepack_b(weights.transposed()));
        Self { outputs, weights: PackedWeights::Rten { packed, bias: bias.map(<[f32]>::to_vec) } }
    }

    pub fn apply(&self, input: &CpuMatrix) -> Result<CpuMatrix> {
        let mut output = CpuMatrix::unwritten(input.height(), self.outputs);
        let weight_bytes = if matches!(self.weights, PackedWeights::Int8(_)) { 1 } else { 4 };
        let bytes = 4 * (input.values().len() + output.values().len())
            + weight_bytes * self.outputs * input.columns;
        flops::record([input.height(), self.outputs], input.columns, bytes);
        match &self.weights {
            PackedWeights::Int8(layer) => {
                Int8Kernel::best().apply(layer, input.values(), output.values_mut())
            }
            #[cfg(target_arch = "x86_64")]
            PackedWeights::Avx512(layer) => layer.apply(input.values(), output.values_mut()),
            PackedWeights::Rten { packed, bias } => {
                let input =
                    NdTensorView::from_data([input.height(), input.columns], input.values());
                let bias = bias.as_deref().map(BiasVector::Row);
                let options = GemmOptions { bias, ..GemmOptions::default() };
                let (input, weights) = (GemmInputA::Unpacked(input), GemmInputB::Packed(packed));
                GEMM.with(|gemm| gemm.gemm(output.values_mut(), input, weights, options))
                    .map_err(Error::internal)?;
            }
        }
        Ok(output)
    }
}
