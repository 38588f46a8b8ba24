//! The progress bar, and Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::text::{count, number, tell};
use crate::engine::Progress;

pub struct Bar {
    bar: ProgressBar,
    /// Its look once there is a plan; until then it is a spinner.
    style: ProgressStyle,
    /// Inputs done and planned.
    inputs: Arc<[AtomicU64; 2]>,
}

impl Bar {
    /// `unit` is what it counts.
    pub fn new(unit: &'static str) -> Arc<Self> {
        let inputs = Arc::new([0, 0].map(AtomicU64::new));
        let shown = inputs.clone();
        let counts = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            write!(
                out,
                "{}/{}",
                number(shown[0].load(Relaxed)),
                count(shown[1].load(Relaxed), unit)
            )
            .ok();
        };
        let template = "{wide_bar} {inputs}, {decimal_bytes_per_sec}, {eta} left";
        let style = ProgressStyle::with_template(template)
            .expect("the template is valid")
            .with_key("inputs", counts);
        let bar = ProgressBar::new_spinner().with_message("finding what needs work");
        bar.set_length(0);
        bar.enable_steady_tick(Duration::from_millis(100));
        Arc::new(Self { bar, style, inputs })
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub fn interrupt_on_ctrl_c(&self, then: &'static str) -> Result<Arc<AtomicBool>> {
        let interrupt = Arc::new(AtomicBool::new(false));
        let (flag, bar) = (interrupt.clone(), self.bar.clone());
        ctrlc::set_handler(move || {
            if flag.swap(true, Relaxed) {
                std::process::exit(super::FAILED.into());
            }
            bar.suspend(|| tell(&format!("{then}; press Ctrl-C again to stop at once")));
        })?;
        Ok(interrupt)
    }
}

impl Progress for Bar {
    fn planned(&self, inputs: u64, bytes: u64) {
        if self.inputs[1].fetch_add(inputs, Relaxed) == 0 {
            self.bar.set_style(self.style.clone());
            self.bar.reset();
        }
        self.bar.inc_length(bytes);
    }

    fn withdrawn(&self, inputs: u64, bytes: u64) {
        self.inputs[1].fetch_sub(inputs, Relaxed);
        self.bar.dec_length(bytes);
    }

    fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn step(&self, name: &str) {
        self.bar.set_style(
            ProgressStyle::with_template("{spinner} {msg}, {elapsed}")
                .expect("the template is valid"),
        );
        self.bar.set_message(format!("making {name}"));
        self.bar.reset_elapsed();
    }

    fn input_done(&self) {
        self.inputs[0].fetch_add(1, Relaxed);
    }
}
