//! Times a decoder that was compiled for this machine, to compare with the same code in the sandbox.
//! With this feature, a decoder's library exports `stopwatch`, and its rows are dropped as they come.

use std::ffi::CStr;
use std::path::Path;
use std::time::Instant;

use crate::export::settings;
use crate::testing::Recording;
use crate::{Decoder, Input, Output};

#[macro_export]
macro_rules! __stopwatch {
    ($plugin:ty) => {
        #[allow(unsafe_code, reason = "the caller passes a C string")]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn stopwatch(path: *const std::ffi::c_char) -> f64 {
            $crate::stopwatch::seconds::<$plugin>(unsafe { std::ffi::CStr::from_ptr(path) })
        }
    };
}

/// With default settings, and the file already in memory.
pub fn seconds<D: Decoder>(path: &CStr) -> f64 {
    let path = Path::new(path.to_str().expect("the path is UTF-8"));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut input = Input::memory(&name, std::fs::read(path).expect("the file can be read"));
    let (mut output, start) = (Output(Some(Recording::default())), Instant::now());
    let decoded = settings("{}").and_then(|settings| D::decode(settings, &mut input, &mut output));
    decoded.expect("the file decodes");
    start.elapsed().as_secs_f64()
}
