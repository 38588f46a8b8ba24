//! Where inputs come from: files, folders and web servers, and reading them so that the bytes decoded are the
//! bytes hashed and stored.

mod files;
pub mod http;
pub mod pattern;
mod steady;
mod stored;

pub use files::{Changed, File, Found, Passed, Reason, file_name, find, find_matching, path_text};
pub use steady::Steady;
pub use stored::stored;
