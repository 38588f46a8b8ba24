//! Xsens .mtb logs and MT Manager text exports.
