//! End-to-end tests of the binary, in one test program so that it links once.
//!
//! Those marked ignored need more than cargo; `.ci/run` provides it and runs them.

mod audit;
mod authors;
mod bags;
mod commands;
mod commits;
mod corpus;
mod dairy;
mod dairy_corpus;
mod deposit;
mod faults;
mod forest;
mod histories;
mod http;
mod inputs;
mod keys;
mod kit;
mod mistakes;
mod notify;
mod oci;
mod pipelines;
mod publishing;
mod readers;
mod report;
mod sandbox;
mod servers;
mod site;
mod sources;
mod steps;
mod tables;
mod turkeys;
mod upkeep;
mod xsens;
