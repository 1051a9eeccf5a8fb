//! Converts between lexsub's errors and DataFusion's, so that an error from one of our tables or
//! functions reaches the user in its own words.

use datafusion::error::DataFusionError;

use crate::error::Error;

/// Wraps an error so that it passes through DataFusion with its message unchanged.
pub fn to_datafusion_error(error: Error) -> DataFusionError {
    DataFusionError::External(error.into())
}

/// Returns a converter for `map_err`. It unwraps an error of lexsub's, and makes one of
/// DataFusion's own into `variant`.
pub fn from_datafusion_error(variant: fn(String) -> Error) -> impl Fn(DataFusionError) -> Error {
    move |cause| match cause.find_root() {
        DataFusionError::External(wrapped) if wrapped.is::<Error>() => {
            Error::Failed(wrapped.to_string())
        }
        _ => variant(cause.strip_backtrace()),
    }
}
