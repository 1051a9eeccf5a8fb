//! The linear layers of the CUDA backend, through cuBLASLt. Sums are accumulated in `f32`.
//!
//! A layer's algorithm is chosen once, for a large batch, and may not split its sums (split-K). So
//! a row's result is the same in every batch, and no partial sum is rounded to `bf16`.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Once};

use cudarc::cublaslt::sys::{
    self, cublasLtMatmulDescAttributes_t as Attribute,
    cublasLtMatmulPreferenceAttributes_t as Preference,
};

use super::blas_library::BlasLibrary;
use super::driver::{DeviceAddress, GpuContext};
use super::matrix::{FloatType, GpuMatrix};
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::model::backend::flops;

const MAX_WORKSPACE_BYTES: u64 = 32 << 20;
/// The batch for which a layer's algorithm is chosen.
const TYPICAL_ROWS: usize = 16_384;
/// An output may start at any row of a matrix, so the algorithm must expect no more than this.
const ROW_ALIGNMENT: u32 = 16;
const F32: sys::cudaDataType = sys::cudaDataType::CUDA_R_32F;
const TRANSPOSE: i32 = 1;

fn check(status: u32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ if status == sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED as u32 => {
            Err(Error::OutOfDeviceMemory)
        }
        _ => Err(Error::Device(format!("cuBLASLt failed with status {status}"))),
    }
}

/// An object of the library's, which is destroyed on drop.
struct BlasObject<T>(*mut T, unsafe extern "C" fn(*mut T) -> u32);

// SAFETY: the library's descriptors are plain data, which a product only reads.
unsafe impl<T> Send for BlasObject<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for BlasObject<T> {}

impl<T> BlasObject<T> {
    fn new(
        create: impl FnOnce(*mut *mut T) -> u32,
        destroy: unsafe extern "C" fn(*mut T) -> u32,
    ) -> Result<Self> {
        let mut object = null_mut();
        check(create(&raw mut object)).map(|()| Self(object, destroy))
    }
}

impl<T> Drop for BlasObject<T> {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and a queued product does not refer to it.
        unsafe { self.1(self.0) };
    }
}

type Layout = BlasObject<sys::cublasLtMatrixLayoutOpaque_t>;

/// The library, with its handle for one GPU.
pub struct Blas {
    library: &'static BlasLibrary,
    handle: sys::cublasLtHandle_t,
}

// SAFETY: a cuBLASLt handle has no stream or workspace of its own, and threads may share it.
unsafe impl Send for Blas {}
// SAFETY: as above.
unsafe impl Sync for Blas {}

impl Blas {
    pub fn new(context: GpuContext, gpu_name: &str) -> Result<Self> {
        let library = BlasLibrary::find().ok_or_else(|| {
            Error::Device(format!(
                "{gpu_name} is there, but no libcublasLt that its driver can run; \
                 `pip install nvidia-cublas-cu12` provides one"
            ))
        })?;
        let mut handle = null_mut();
        context.bind()?;
        // SAFETY: this writes one pointer.
        check(unsafe { (library.create)(&raw mut handle) })?;
        Ok(Self { library, handle })
    }

    /// Describes a row-major matrix, which to the column-major library is its transpose.
    fn layout(&self, [rows, columns]: [usize; 2], float_type: FloatType) -> Result<Layout> {
        let kind = if float_type == FloatType::F32 { F32 } else { sys::cudaDataType::CUDA_R_16BF };
        let (create, stride) = (self.library.create_layout, columns as i64);
        // SAFETY: this writes one pointer.
        let create = |out| unsafe { create(out, kind, columns as u64, rows as u64, stride) };
        BlasObject::new(create, self.library.destroy_layout)
    }
}

/// A layer that computes `input · weightsᵀ + bias`.
pub struct GpuLinear {
    product: Product,
    /// The product's descriptor holds its address.
    _bias: Option<GpuMatrix>,
    algorithm: Algorithm,
}

type Algorithm = sys::cublasLtMatmulHeuristicResult_t;

/// What is the same in every product of one layer.
struct Product {
    blas: &'static Blas,
    weights: GpuMatrix,
    weights_layout: Layout,
    output_type: FloatType,
    descriptor: BlasObject<sys::cublasLtMatmulDescOpaque_t>,
}

impl GpuLinear {
    /// The bias has the type of the output, as cuBLASLt requires.
    pub fn new(
        blas: &'static Blas,
        weights: GpuMatrix,
        bias: Option<GpuMatrix>,
        output_type: FloatType,
    ) -> Result<Self> {
        let fits =
            |bias: &GpuMatrix| (bias.columns, bias.float_type) == (weights.rows, output_type);
        assert!(bias.as_ref().is_none_or(fits), "a bias does not fit its layer");
        let (library, compute) = (blas.library, sys::cublasComputeType_t::CUBLAS_COMPUTE_32F);
        // SAFETY: this writes one pointer.
        let create = |out| unsafe { (library.create_descriptor)(out, compute, F32) };
        let descriptor = BlasObject::new(create, library.destroy_descriptor)?;
        let set = |attribute, value: &[u8]| {
            let (start, bytes) = (value.as_ptr().cast(), value.len());
            // SAFETY: the library copies exactly the given size, and rejects one that is wrong.
            check(unsafe { (library.set_descriptor)(descriptor.0, attribute, start, bytes) })
        };
        set(Attribute::CUBLASLT_MATMUL_DESC_TRANSA, &TRANSPOSE.to_ne_bytes())?;
        if let Some(bias) = &bias {
            let epilogue = sys::cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS as u32;
            set(Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue.to_ne_bytes())?;
            set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.buffer.address.to_ne_bytes())?;
        }
        let weights_layout = blas.layout(weights.shape(), weights.float_type)?;
        let product = Product { blas, weights, weights_layout, output_type, descriptor };
        Ok(Self { algorithm: product.choose_algorithm(TYPICAL_ROWS)?, product, _bias: bias })
    }

    pub fn outputs(&self) -> usize {
        self.product.weights.rows
    }

    pub fn output_type(&self) -> FloatType {
        self.product.output_type
    }

    /// Writes the layer's output for `input` over the last rows of `output`.
    pub fn apply(
        &self,
        stream: &Arc<Stream>,
        input: &GpuMatrix,
        output: &mut GpuMatrix,
    ) -> Result<()> {
        let (product, weights) = (&self.product, &self.product.weights);
        let fits = (input.columns, input.float_type) == (weights.columns, weights.float_type)
            && (output.columns, output.float_type) == (self.outputs(), self.output_type())
            && input.rows <= output.rows;
        assert!(fits, "a product's operands do not fit each other");
        let written = input.rows * output.row_bytes();
        let bytes = input.bytes() + weights.bytes() + written;
        flops::record([input.rows, self.outputs()], input.columns, bytes);
        if input.rows == 0 {
            return Ok(());
        }
        let to = output.buffer.address + (output.bytes() - written) as u64;
        // SAFETY: the operands were just checked.
        let multiply =
            |algorithm: &Algorithm| unsafe { product.multiply(stream, algorithm, input, to) };
        match multiply(&self.algorithm) {
            // NVIDIA does not promise that an algorithm takes every number of rows.
            Err(Error::Device(_)) => {
                static WARNED: Once = Once::new();
                let shape = product.describe(input.rows);
                WARNED.call_once(|| {
                    log::warn!("cuBLASLt needs another algorithm for {shape}, so results may vary with the batch")
                });
                multiply(&product.choose_algorithm(input.rows)?)
            }
            outcome => outcome,
        }
    }
}

impl Product {
    fn describe(&self, rows: usize) -> String {
        let [outputs, inputs] = self.weights.shape();
        format!("{rows} rows of {inputs} inputs and {outputs} outputs")
    }

    /// The layouts of the input and of the output.
    fn layouts(&self, rows: usize) -> Result<[Layout; 2]> {
        Ok([
            self.blas.layout([rows, self.weights.columns], self.weights.float_type)?,
            self.blas.layout([rows, self.weights.rows], self.output_type)?,
        ])
    }

    fn choose_algorithm(&self, rows: usize) -> Result<Algorithm> {
        let library = self.blas.library;
        // SAFETY: this writes one pointer.
        let create = |out| unsafe { (library.create_preference)(out) };
        let preference = BlasObject::new(create, library.destroy_preference)?;
        let prefer = |attribute, value: &[u8]| {
            let (start, bytes) = (value.as_ptr().cast(), value.len());
            // SAFETY: the library copies exactly the given size, and rejects one that is wrong.
            check(unsafe { (library.set_preference)(preference.0, attribute, start, bytes) })
        };
        let (workspace, alignment) =
            (MAX_WORKSPACE_BYTES.to_ne_bytes(), ROW_ALIGNMENT.to_ne_bytes());
        prefer(Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace)?;
        prefer(Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &alignment)?;
        prefer(Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &alignment)?;
        prefer(Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &0u32.to_ne_bytes())?;
        let ([input, output], mut found) = (self.layouts(rows)?, 0);
        // SAFETY: all zeros are a valid result, and the library writes at most the one asked for.
        let best = unsafe {
            let mut best = std::mem::zeroed();
            check((library.choose_algorithm)(
                self.blas.handle,
                self.descriptor.0,
                self.weights_layout.0,
                input.0,
                output.0,
                output.0,
                preference.0,
                1,
                &raw mut best,
                &raw mut found,
            ))
            .map(|()| best)
        };
        let reason = || format!("cuBLASLt has no algorithm for {}", self.describe(rows));
        best.ok().filter(|_| found > 0).ok_or_else(|| Error::Device(reason()))
    }

    /// # Safety
    /// `input` must fit the weights, and `output` must have room for the result.
    unsafe fn multiply(
        &self,
        stream: &Arc<Stream>,
        algorithm: &Algorithm,
        input: &GpuMatrix,
        output: DeviceAddress,
    ) -> Result<()> {
        let [input_layout, output_layout] = self.layouts(input.rows)?;
        let (workspace, one, zero) = (stream.buffer(algorithm.workspaceSize)?, 1f32, 0f32);
        // SAFETY: the caller vouches for the buffers, and the scalars are read at once.
        check(unsafe {
            (self.blas.library.multiply)(
                self.blas.handle,
                self.descriptor.0,
                (&raw const one).cast(),
                self.weights.buffer.address as *const c_void,
                self.weights_layout.0,
                input.buffer.address as *const c_void,
                input_layout.0,
                (&raw const zero).cast(),
                output as *const c_void,
                output_layout.0,
                output as *mut c_void,
                output_layout.0,
                &raw const algorithm.algo,
                workspace.address as *mut c_void,
                workspace.bytes,
                stream.handle.cast(),
            )
        })
    }
}
