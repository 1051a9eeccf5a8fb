//! Finds and loads NVIDIA's cuBLASLt library.
//!
//! cudarc's loader is not used, because it looks only on the library path, where pip and conda put
//! nothing, and takes version 13 even if the driver is too old for it.

use std::env;
use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use cudarc::cublaslt::sys::{
    cublasComputeType_t as ComputeType, cublasLtHandle_t as Handle,
    cublasLtMatmulAlgo_t as Algorithm, cublasLtMatmulDesc_t as Descriptor,
    cublasLtMatmulDescAttributes_t as DescriptorAttribute,
    cublasLtMatmulHeuristicResult_t as Heuristic, cublasLtMatmulPreference_t as Preference,
    cublasLtMatmulPreferenceAttributes_t as PreferenceAttribute, cublasLtMatrixLayout_t as Layout,
    cudaDataType as DataType,
};
use libloading::Library;

use super::driver::driver_version;

/// The major versions that have every function below, newest first.
const VERSIONS: [i32; 2] = [13, 12];
/// Where an installation keeps the library, below its prefix.
const FOLDERS: [&str; 3] = ["lib/python3*/site-packages/nvidia/*/lib", "lib", "lib64"];

/// Declares [`BlasLibrary`], with a field for each function. Every function returns a status.
macro_rules! functions {
    ($($field:ident = $name:literal ($($parameter:ty),*);)*) => {
        pub struct BlasLibrary {
            /// The file or the name by which it was found.
            pub path: PathBuf,
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> u32,)*
            _loaded: Library,
        }

        impl BlasLibrary {
            fn load(path: PathBuf) -> Option<Self> {
                // SAFETY: a file of this name is NVIDIA's library, whose header has these types.
                unsafe {
                    let library = Library::new(&path).ok()?;
                    Some(Self { path, $($field: *library.get($name).ok()?,)* _loaded: library })
                }
            }
        }
    };
}

type In = *const c_void;
type Out = *mut c_void;

functions! {
    create = "cublasLtCreate"(*mut Handle);
    create_layout = "cublasLtMatrixLayoutCreate"(*mut Layout, DataType, u64, u64, i64);
    destroy_layout = "cublasLtMatrixLayoutDestroy"(Layout);
    create_descriptor = "cublasLtMatmulDescCreate"(*mut Descriptor, ComputeType, DataType);
    set_descriptor = "cublasLtMatmulDescSetAttribute"(Descriptor, DescriptorAttribute, In, usize);
    destroy_descriptor = "cublasLtMatmulDescDestroy"(Descriptor);
    create_preference = "cublasLtMatmulPreferenceCreate"(*mut Preference);
    set_preference = "cublasLtMatmulPreferenceSetAttribute"(Preference, PreferenceAttribute, In, usize);
    destroy_preference = "cublasLtMatmulPreferenceDestroy"(Preference);
    choose_algorithm = "cublasLtMatmulAlgoGetHeuristic"(
        Handle, Descriptor, Layout, Layout, Layout, Layout, Preference, c_int, *mut Heuristic, *mut c_int
    );
    multiply = "cublasLtMatmul"(
        Handle, Descriptor, In, In, Layout, In, Layout, In, In, Layout, Out, Layout,
        *const Algorithm, Out, usize, Out
    );
}

impl BlasLibrary {
    /// The newest version that the driver can run: from the library path, or else from a Python
    /// environment or a CUDA toolkit.
    pub fn find() -> Option<&'static Self> {
        static FOUND: LazyLock<Option<BlasLibrary>> = LazyLock::new(|| {
            let [newest, _] = driver_version()?;
            let versions = VERSIONS.into_iter().filter(|&version| version <= newest);
            versions.flat_map(places).find_map(BlasLibrary::load)
        });
        FOUND.as_ref()
    }
}

fn places(version: i32) -> impl Iterator<Item = PathBuf> {
    let name = match cfg!(windows) {
        true => format!("cublasLt64_{version}.dll"),
        false => format!("libcublasLt.so.{version}"),
    };
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME"].into_iter().filter_map(env::var_os);
    // An environment whose `bin` is on the PATH counts as active.
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path: Vec<_> =
        env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned())).collect();
    let usual = env::home_dir().map(|home| home.join(".local")).into_iter();
    let prefixes = named.map(PathBuf::from).chain(on_path).chain(usual);
    let on_library_path = PathBuf::from(&name);
    let patterns = prefixes.chain(["/usr/local/cuda".into()]).flat_map(move |prefix| {
        let prefix = glob::Pattern::escape(&prefix.to_string_lossy());
        FOLDERS.map(|folder| format!("{prefix}/{folder}/{name}"))
    });
    let files = patterns.filter_map(|pattern| glob::glob(&pattern).ok()).flatten().flatten();
    [on_library_path].into_iter().chain(files)
}
