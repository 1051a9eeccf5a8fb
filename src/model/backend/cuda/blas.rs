//! Matrix multiplication through cuBLASLt, for the linear layers of the CUDA backend. Sums are
//! accumulated in `f32`, and the algorithm is chosen once per shape.
//!
//! cudarc's own wrapper is not used, because it would round `f32` to TF32 and would run the
//! heuristic that chooses the algorithm on every call.

use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::sync::Arc;

use cudarc::cublaslt::result as lt;
use cudarc::cublaslt::result::CublasError;
use cudarc::cublaslt::sys::{self, cublasLtMatmulDescAttributes_t as Attribute};
use rustc_hash::FxHashMap;

use super::driver::{Gpu, GpuBuffer};
use super::matrix::{FloatType, GpuMatrix};
use crate::error::{Error, Result};

const WORKSPACE_BYTES: usize = 32 << 20;
/// Batches have any number of rows, so the cache of plans is cleared when it holds this many.
const MAX_PLANS: usize = 4096;
const F32: sys::cudaDataType = sys::cudaDataType::CUDA_R_32F;

fn failed(error: CublasError) -> Error {
    match error.0 {
        sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => Error::OutOfDeviceMemory,
        status => Error::Device(format!("cuBLASLt failed ({status:?})")),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MatmulShape {
    rows: usize,
    inputs: usize,
    outputs: usize,
    operands: FloatType,
    result: FloatType,
}

/// A cuBLASLt handle with its workspace and its cache of plans.
pub struct Blas {
    handle: sys::cublasLtHandle_t,
    /// Keyed by the shape and by whether there is a bias.
    plans: FxHashMap<(MatmulShape, bool), MatmulPlan>,
    workspace: GpuBuffer,
    gpu: Arc<Gpu>,
}

// SAFETY: cuBLASLt's handles are not tied to a thread, and `&mut self` keeps uses apart.
unsafe impl Send for Blas {}

impl Blas {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        // SAFETY: this only loads the system's library. cudarc would panic on a missing one.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Device(format!(
                "{} is there, but libcublasLt is not on the library path",
                gpu.name
            )));
        }
        let workspace = GpuBuffer::uninitialized(gpu, WORKSPACE_BYTES)?;
        Ok(Self {
            handle: lt::create_handle().map_err(failed)?,
            plans: FxHashMap::default(),
            workspace,
            gpu: gpu.clone(),
        })
    }

    /// `output = input · weightsᵀ + bias`, all row-major.
    pub fn multiply(
        &mut self,
        input: &GpuMatrix,
        weights: &GpuMatrix,
        bias: Option<&GpuMatrix>,
        output: &mut GpuMatrix,
    ) -> Result<()> {
        let ([rows, inputs], outputs) = (input.shape(), weights.rows);
        let shape = MatmulShape {
            rows,
            inputs,
            outputs,
            operands: input.float_type,
            result: output.float_type,
        };
        let fits = (weights.columns, weights.float_type) == (inputs, input.float_type)
            && output.shape() == [rows, outputs]
            && bias
                .is_none_or(|bias| (bias.columns, bias.float_type) == (outputs, output.float_type));
        assert!(fits, "a product's operands do not fit each other");
        let bias = bias.map(|bias| &bias.buffer);
        let stream = self.gpu.bind()?;
        if self.plans.len() == MAX_PLANS {
            self.plans.clear();
        }
        let plan = match self.plans.entry((shape, bias.is_some())) {
            Entry::Occupied(plan) => plan.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(MatmulPlan::new(self.handle, shape, bias).map_err(failed)?)
            }
        };
        if let Some(bias) = bias {
            plan.set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.address).map_err(failed)?;
        }
        let [weights_layout, input_layout, output_layout] = plan.layouts;
        let pointer = |matrix: &GpuMatrix| matrix.buffer.address as *mut c_void;
        let (one, zero) = (1f32, 0f32);
        // SAFETY: the buffers were checked against the layouts, and the scalars are read at once.
        unsafe {
            lt::matmul(
                self.handle,
                plan.descriptor,
                (&raw const one).cast(),
                (&raw const zero).cast(),
                pointer(weights),
                weights_layout,
                pointer(input),
                input_layout,
                pointer(output),
                output_layout,
                pointer(output),
                output_layout,
                &raw const plan.algorithm,
                self.workspace.address as *mut c_void,
                WORKSPACE_BYTES,
                stream.cast(),
            )
        }
        .map_err(failed)
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        _ = self.gpu.bind().map(|_| unsafe { lt::destroy_handle(self.handle) });
    }
}

/// The descriptors and the algorithm for one shape. cuBLASLt is column-major, so it is asked for
/// the transpose: `outputᵀ = weights · inputᵀ`.
struct MatmulPlan {
    descriptor: sys::cublasLtMatmulDesc_t,
    /// The layouts of the weights, the input and the output.
    layouts: [sys::cublasLtMatrixLayout_t; 3],
    algorithm: sys::cublasLtMatmulAlgo_t,
}

impl MatmulPlan {
    fn new(
        handle: sys::cublasLtHandle_t,
        shape: MatmulShape,
        bias: Option<&GpuBuffer>,
    ) -> Result<Self, CublasError> {
        const TRANSPOSE: i32 = 1;
        let layout = |float_type, rows: usize, columns: usize| {
            let kind =
                if float_type == FloatType::F32 { F32 } else { sys::cudaDataType::CUDA_R_16BF };
            lt::create_matrix_layout(kind, rows as u64, columns as u64, rows as i64)
        };
        let MatmulShape { rows, inputs, outputs, operands, result } = shape;
        let mut plan = Self {
            descriptor: lt::create_matmul_desc(sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, F32)?,
            layouts: [
                layout(operands, inputs, outputs)?,
                layout(operands, inputs, rows)?,
                layout(result, outputs, rows)?,
            ],
            algorithm: sys::cublasLtMatmulAlgo_t { data: [0; 8] },
        };
        plan.set(Attribute::CUBLASLT_MATMUL_DESC_TRANSA, TRANSPOSE)?;
        if let Some(bias) = bias {
            plan.set(
                Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE,
                sys::cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS as u32,
            )?;
            plan.set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.address)?;
        }
        let preference = lt::create_matmul_pref()?;
        let limit =
            sys::cublasLtMatmulPreferenceAttributes_t::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
        let ([a, b, c], bytes) = (plan.layouts, WORKSPACE_BYTES as u64);
        // SAFETY: all handles were just created, and the limit is the u64 that the attribute takes.
        let found = unsafe {
            let found = lt::set_matmul_pref_attribute(
                preference,
                limit,
                (&raw const bytes).cast(),
                size_of::<u64>(),
            )
            .and_then(|()| {
                lt::get_matmul_algo_heuristic(handle, plan.descriptor, a, b, c, c, preference)
            });
            lt::destroy_matmul_pref(preference).and(found)
        };
        plan.algorithm = found?.algo;
        Ok(plan)
    }

    fn set<T: bytemuck::Pod>(&mut self, attribute: Attribute, value: T) -> Result<(), CublasError> {
        // SAFETY: the library copies exactly the given size, and rejects one that is wrong.
        unsafe {
            lt::set_matmul_desc_attribute(
                self.descriptor,
                attribute,
                (&raw const value).cast(),
                size_of::<T>(),
            )
        }
    }
}

impl Drop for MatmulPlan {
    fn drop(&mut self) {
        // SAFETY: the descriptors are ours, and a queued product does not refer to them.
        unsafe {
            _ = lt::destroy_matmul_desc(self.descriptor);
            self.layouts.into_iter().for_each(|layout| _ = lt::destroy_matrix_layout(layout));
        }
    }
}
