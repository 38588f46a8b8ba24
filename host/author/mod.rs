//! A plugin author's tools: a project to start from, its build, and the conformance kit.

mod flags;
pub mod kit;
mod project;
mod python;
mod rust;
mod template;

pub use project::Project;
pub use template::{Language, create};
