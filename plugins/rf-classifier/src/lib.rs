//! A random forest classifier, with cross-validation.
