//! A linear layer of the CPU backend. It chooses the fastest multiplication kernel that the
//! processor supports, and packs its weights for that kernel once, when the model is loaded.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

#[cfg(target_arch = "x86_64")]
use super::avx512::Avx512Linear;
use super::matrix::CpuMatrix;
use super::quantized::{Bytes, Int8Kernel, Int8Linear, Shorts};
use crate::error::{Error, Result};
use crate::model::backend::flops;

thread_local! {
    /// Holds rten's kernel for this processor. It cannot be shared among threads.
    static GEMM: GemmExecutor = GemmExecutor::new();
}

pub struct CpuLinear {
    outputs: usize,
    arithmetic: Arithmetic,
    weights: PackedWeights,
}

enum PackedWeights {
    Rten {
        packed: PackedBMatrix<f32>,
        bias: Option<Vec<f32>>,
    },
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512Linear),
    Int8(Int8Linear<Shorts>),
    Int8Bytes(Int8Linear<Bytes>),
}

/// The numbers that a linear layer multiplies.
#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    F32,
    /// Only for a processor of which [`has_bf16`] is true.
    Bf16,
    /// Weights of 8 bits and inputs of 16.
    Int8,
    /// Weights and inputs of 8 bits.
    Int8Bytes,
}

impl Arithmetic {
    /// The name of the multiplication kernel, for a progress message.
    pub fn kernel_name(self) -> String {
        match self {
            Self::F32 => GEMM.with(|gemm| gemm.kernel_name().to_owned()),
            Self::Bf16 => "bf16-avx512".into(),
            Self::Int8 => format!("int8-{}", Int8Kernel::<Shorts>::best().name),
            Self::Int8Bytes => format!("int8-{}", Int8Kernel::<Bytes>::best().name),
        }
    }
}

/// Whether this processor multiplies in `bf16`.
pub fn has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl PackedWeights {
    fn new(weights: &[f32], inputs: usize, bias: Option<&[f32]>, arithmetic: Arithmetic) -> Self {
        match arithmetic {
            Arithmetic::Int8 => return Self::Int8(Int8Linear::new(weights, inputs, bias)),
            Arithmetic::Int8Bytes => {
                return Self::Int8Bytes(Int8Linear::new(weights, inputs, bias));
            }
            Arithmetic::F32 | Arithmetic::Bf16 => {}
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(layer) =
            Avx512Linear::new(weights, inputs, bias, arithmetic == Arithmetic::Bf16)
        {
            return Self::Avx512(layer);
        }
        let weights = NdTensorView::from_data([weights.len() / inputs, inputs], weights);
        let packed = GEMM.with(|gemm| gemm.prepack_b(weights.transposed()));
        Self::Rten { packed, bias: bias.map(<[f32]>::to_vec) }
    }
}

impl CpuLinear {
    /// `weights` has a row of `inputs` values for each output.
    pub fn new(
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
        arithmetic: Arithmetic,
    ) -> Self {
        let outputs = weights.len() / inputs;
        Self { outputs, arithmetic, weights: PackedWeights::new(weights, inputs, bias, arithmetic) }
    }

    pub fn apply(&self, input: &CpuMatrix) -> Result<CpuMatrix> {
        let mut output = CpuMatrix::unwritten(input.height(), self.outputs);
        let weight_bytes = match self.arithmetic {
            Arithmetic::F32 => 4,
            Arithmetic::Bf16 => 2,
            Arithmetic::Int8 | Arithmetic::Int8Bytes => 1,
        };
        let bytes = 4 * (input.values().len() + output.values().len())
            + weight_bytes * self.outputs * input.columns;
        flops::record([input.height(), self.outputs], input.columns, bytes);
        match &self.weights {
            PackedWeights::Int8(layer) => {
                Int8Kernel::best().apply(layer, input.values(), output.values_mut())
            }
            PackedWeights::Int8Bytes(layer) => {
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
