//! Keeps batches within the device's memory. One that does not fit even alone is halved, and so are
//! all later ones of its size.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use crate::error::{Error, Result};

/// The most targets that are still tried at once. Batches hold the lock for reading. One that did
/// not fit retries with it held for writing, and so has the device to itself.
pub struct DeviceMemory(RwLock<usize>);

impl Default for DeviceMemory {
    fn default() -> Self {
        Self(RwLock::new(usize::MAX))
    }
}

impl DeviceMemory {
    /// Calls `run` on consecutive parts of a batch of `size` targets, and joins the results.
    pub fn run_within<T>(
        &self,
        size: usize,
        run: &dyn Fn(Range<usize>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (mut results, mut start) = (Vec::new(), 0);
        while start < size {
            let shared = self.0.read().unwrap_or_else(PoisonError::into_inner);
            let mut count = (size - start).min(*shared);
            let mut outcome = run(start..start + count);
            drop(shared);
            if matches!(outcome, Err(Error::OutOfDeviceMemory)) {
                let mut most = self.0.write().unwrap_or_else(PoisonError::into_inner);
                // The other batches may have been the cause, or may have lowered the limit meanwhile.
                count = count.min(*most);
                outcome = run(start..start + count);
                while count > 1 && matches!(outcome, Err(Error::OutOfDeviceMemory)) {
                    count = count.div_ceil(2);
                    *most = count;
                    outcome = run(start..start + count);
                }
            }
            results.extend(outcome?);
            start += count;
        }
        Ok(results)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_size_that_did_not_fit_is_not_tried_again() {
        let (memory, tried) = (DeviceMemory::default(), RefCell::new(Vec::new()));
        let run = |part: Range<usize>| {
            tried.borrow_mut().push(part.len());
            if part.len() > 3 { Err(Error::OutOfDeviceMemory) } else { Ok(part.collect()) }
        };
        assert_eq!(memory.run_within(10, &run).unwrap(), Vec::from_iter(0..10));
        assert_eq!(tried.take(), [10, 10, 5, 3, 3, 3, 1]);
        assert_eq!(memory.run_within(7, &run).unwrap(), Vec::from_iter(0..7));
        assert_eq!(tried.take(), [3, 3, 1]);
    }

    #[test]
    fn a_batch_that_fits_alone_lowers_no_limit() {
        let (memory, tried) = (DeviceMemory::default(), RefCell::new(Vec::new()));
        let run = |part: Range<usize>| {
            tried.borrow_mut().push(part.len());
            if tried.borrow().len() == 1 { Err(Error::OutOfDeviceMemory) } else { Ok(vec![()]) }
        };
        assert!(memory.run_within(3, &run).is_ok() && memory.run_within(100, &run).is_ok());
        assert_eq!(tried.take(), [3, 3, 100]);
    }
}
