//! Connects the plugin traits to the generated bindings. Only the export macros use this.

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::types::Descriptor;
use crate::bindings::{decoder, model, output, transform};
use crate::{Batch, Confidence, Decoder, Heading, Input, Model, Output};
use crate::{Problem, Result, Settings, Transform};

/// Makes this crate a decoder component.
#[macro_export]
macro_rules! export_decoder {
    ($plugin:ty) => {
        $crate::__export!($plugin, decoder, export_decoder_world);
        $crate::__stopwatch!($plugin);
    };
}

#[cfg(not(feature = "stopwatch"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __stopwatch {
    ($plugin:ty) => {};
}

/// Makes this crate a transform component.
#[macro_export]
macro_rules! export_transform {
    ($plugin:ty) => {
        $crate::__export!($plugin, transform, export_transform_world);
    };
}

/// Makes this crate a model component.
#[macro_export]
macro_rules! export_model {
    ($plugin:ty) => {
        $crate::__export!($plugin, model, export_model_world);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($plugin:ty, $world:ident, $export:ident) => {
        #[allow(unsafe_code, dead_code, reason = "generated exports, called by the host alone")]
        const _: () = {
            impl $crate::export::Package for $plugin {
                const NAME: &str = env!("CARGO_PKG_NAME");
                const VERSION: &str = env!("CARGO_PKG_VERSION");
                const SUMMARY: &str = env!("CARGO_PKG_DESCRIPTION");
                const LICENSE: &str = env!("CARGO_PKG_LICENSE");
            }
            type Exported = $crate::export::Exported<$plugin>;
    $crate::bindings::$world::$export!(Exported with_types_in $crate::bindings::$world);
        };
    };
}

/// What a plugin's `Cargo.toml` says about it.
pub trait Package {
    const NAME: &str;
    const VERSION: &str;
    const SUMMARY: &str;
    const LICENSE: &str;
}

pub struct Exported<P>(PhantomData<P>);

thread_local! {
    /// The transform or model that this instance is.
    static INSTANCE: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

fn with_instance<P: 'static, T>(call: impl FnOnce(&mut P, &mut Output) -> T) -> T {
    INSTANCE.with_borrow_mut(|instance| {
        let plugin = instance.as_mut().and_then(|plugin| plugin.downcast_mut());
        call(plugin.expect("the host starts a plugin before using it"), &mut Output::host())
    })
}

fn report_panics() {
    std::panic::set_hook(Box::new(|panic| output::log(&panic.to_string())));
}

pub(crate) fn settings<S: Settings>(json: &str) -> Result<S> {
    serde_json::from_str(json).map_err(|error| Problem::new("bad-settings", error.to_string()))
}

fn describe<P: Package, S: Settings>(tables: &[(&str, &str)]) -> Descriptor {
    let table = |&(name, about): &(&str, &str)| (format!("table.{name}"), about.into());
    Descriptor {
        name: P::NAME.into(),
        version: P::VERSION.into(),
        summary: P::SUMMARY.into(),
        license: P::LICENSE.into(),
        settings_schema: schemars::schema_for!(S).as_value().to_string(),
        extensions: Vec::new(),
        stateful: false,
        properties: tables.iter().map(table).collect(),
    }
}

impl<P: Decoder + Package> decoder::Guest for Exported<P> {
    fn describe() -> Descriptor {
        let extensions = P::EXTENSIONS.iter().map(|&extension| extension.into()).collect();
        Descriptor { extensions, ..describe::<P, P::Settings>(P::TABLES) }
    }

    fn probe(name: String, head: Vec<u8>) -> Confidence {
        P::probe(&name, &head)
    }

    fn decode(json: String) -> Result<()> {
        report_panics();
        P::decode(settings(&json)?, &mut Input::host(), &mut Output::host())
    }
}

impl<P: Transform + Package + 'static> transform::Guest for Exported<P> {
    fn describe() -> Descriptor {
        Descriptor { stateful: P::STATEFUL, ..describe::<P, P::Settings>(P::TABLES) }
    }

    fn start(json: String, state: Option<Vec<u8>>) -> Result<()> {
        report_panics();
        INSTANCE.set(Some(Box::new(P::start(settings(&json)?, state)?)));
        Ok(())
    }

    fn begin(input_name: String, table: Heading) -> Result<()> {
        with_instance(|plugin: &mut P, output| plugin.begin(&input_name, table, output))
    }

    fn push(table: String, rows: Batch) -> Result<()> {
        with_instance(|plugin: &mut P, output| plugin.push(&table, rows, output))
    }

    fn finish() -> Result<()> {
        with_instance(P::finish)
    }

    fn save() -> Vec<u8> {
        with_instance(|plugin: &mut P, _| plugin.save())
    }
}

impl<P: Model + Package + 'static> model::Guest for Exported<P> {
    fn describe() -> Descriptor {
        describe::<P, P::Settings>(P::TABLES)
    }

    fn train(json: String, rows: Vec<Batch>) -> Result<Vec<u8>> {
        report_panics();
        P::train(settings(&json)?, rows, &mut Output::host())
    }

    fn load(fitted: Vec<u8>) -> Result<()> {
        report_panics();
        INSTANCE.set(Some(Box::new(P::load(&fitted)?)));
        Ok(())
    }

    fn predict(rows: Batch) -> Result<()> {
        with_instance(|plugin: &mut P, output| plugin.predict(rows, output))
    }
}
