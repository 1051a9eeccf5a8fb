//! Presents a JSON array as JSON Lines, with a line for each element, so that it is streamed under
//! the same limits. serde_json can stream an array too, but it sets no limit on an element's size
//! and cannot go on after a bad one.

use std::io::{self, Read};

/// Whether a file starts like an array of objects. Prose may start with a bracket too.
pub fn holds_objects(start: &[u8]) -> bool {
    start.iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).eq(b"[{\"")
}

/// Turns the commas between elements into line feeds, and the array's own brackets and line breaks
/// into spaces. The elements are not parsed here.
pub struct ElementLines<R> {
    array: R,
    /// The number of open brackets and braces, with the array's own.
    depth: u64,
    place: ArrayPlace,
    /// Found after bytes that were still to be passed on, so that the error gets the right line.
    fault: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum ArrayPlace {
    Structure,
    String,
    AfterBackslash,
    AfterArray,
}

impl<R> ElementLines<R> {
    pub fn new(array: R) -> Self {
        Self { array, depth: 0, place: ArrayPlace::Structure, fault: None }
    }

    fn convert(&mut self, byte: u8) -> Result<u8, &'static str> {
        use ArrayPlace::*;
        match (self.place, byte) {
            (String | AfterBackslash, b'\n') => {
                return Err("a string of the JSON array is not closed");
            }
            (String, b'"') => self.place = Structure,
            (String, b'\\') => self.place = AfterBackslash,
            (String | AfterBackslash, _) => self.place = String,
            (_, b'\n' | b'\r' | b'\t' | b' ') => return Ok(b' '),
            (AfterArray, _) => return Err("more follows the end of the JSON array"),
            (_, b'"') => self.place = String,
            (_, b',') if self.depth == 1 => return Ok(b'\n'),
            (_, b'[' | b'{') => {
                self.depth += 1;
                return Ok(if self.depth == 1 { b' ' } else { byte });
            }
            (_, b']' | b'}') if self.depth > 1 => self.depth -= 1,
            (_, b']' | b'}') => {
                self.place = AfterArray;
                return Ok(b' ');
            }
            _ => {}
        }
        Ok(byte)
    }
}

impl<R: Read> Read for ElementLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = if self.fault.is_none() { self.array.read(buffer)? } else { 0 };
        for (at, byte) in buffer[..length].iter_mut().enumerate() {
            match self.convert(*byte) {
                Ok(converted) => *byte = converted,
                Err(fault) => {
                    (self.fault, length) = (Some(fault), at);
                    break;
                }
            }
        }
        let cut_short =
            (self.place != ArrayPlace::AfterArray).then_some("the JSON array is cut short");
        match self.fault.or(cut_short) {
            Some(fault) if length == 0 => Err(io::Error::other(fault)),
            _ => Ok(length),
        }
    }
}
