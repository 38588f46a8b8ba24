//! Trains a model plugin, and predicts with what it fitted.

use super::chain::{Next, Sink, Stop, take_sink};
use super::guest::Instance;
use super::plugin::Code;
use super::{Step, settings};
use crate::table::{Batch, wire};
use crate::wit::model::ModelPre;

impl Step {
    fn model(&self) -> &ModelPre<super::guest::Guest> {
        let Code::Model(code) = &self.plugin.code else { unreachable!("the plugin is a model") };
        code
    }

    fn with_model<S: Sink, T>(
        &self,
        sink: S,
        run: impl FnOnce(&mut Instance) -> Result<T, Stop>,
    ) -> (S, Result<T, Stop>) {
        let mut instance = self.plugin.instance(0);
        instance.0.data_mut().meter.allow_for_a_model();
        instance.0.data_mut().next = Some(Next::Sink(Box::new(sink)));
        let result = run(&mut instance);
        (take_sink(instance.0.into_data().next.expect("it was given a sink")), result)
    }

    /// Gives the fitted model. Its evaluation goes to the sink, which comes back whatever happens.
    pub fn train<S: Sink>(
        &self,
        rows: impl Iterator<Item = Result<Batch, Stop>>,
        sink: S,
    ) -> (S, Result<Vec<u8>, Stop>) {
        self.with_model(sink, |instance| {
            let mut batches = Vec::new();
            for batch in rows {
                let batch = batch?;
                let meter = &mut instance.0.data_mut().meter;
                let bytes = meter.add_input(batch.bytes() as u64);
                meter.check_memory(bytes)?;
                batches.push(wire::send(batch));
            }
            let settings = settings::json(&self.settings);
            instance.attempt(|store| {
                self.model().instantiate(&mut *store)?.call_train(store, &settings, &batches)
            })
        })
    }

    pub fn predict<S: Sink>(
        &self,
        fitted: &[u8],
        rows: impl Iterator<Item = Result<Batch, Stop>>,
        sink: S,
    ) -> (S, Result<(), Stop>) {
        self.with_model(sink, |instance| {
            let model = instance.call(|store| self.model().instantiate(store))?;
            instance.attempt(|store| model.call_load(store, fitted))?;
            for batch in rows {
                let batch = batch?;
                instance.0.data_mut().meter.add_input(batch.bytes() as u64);
                instance.attempt(|store| model.call_predict(store, &wire::send(batch)))?;
            }
            Ok(())
        })
    }
}
