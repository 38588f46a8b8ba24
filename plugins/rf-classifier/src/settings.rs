//! What a user can set, and the checks that need no rows.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::num::{NonZeroU16, NonZeroU32};

use fieldlake_sdk::{Problem, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The column that holds each row's class: booleans, whole numbers or text.
    pub label: String,
    /// The columns to learn from. By default, all of numbers or booleans but the label and group.
    pub features: Option<List<String>>,
    /// The class that AUROC and AUPRC are for. By default the later of two classes, such as true
    /// or 1; with more classes, the mean over all.
    #[schemars(with = "Option<String>", extend("type" = ["boolean", "number", "string", "null"]))]
    pub positive: Option<Positive>,
    /// A column, such as the animal, whose rows stay together in one fold.
    pub group: Option<String>,
    /// The numbers of trees to try.
    #[serde(default = "hundred_trees")]
    pub trees: List<NonZeroU16>,
    /// Each seed draws its own folds and forests. The stored model uses the first.
    #[serde(default = "one_seed")]
    pub seeds: List<u32>,
    /// The number of folds in cross-validation.
    #[serde(default = "five")]
    #[schemars(range(min = 2))]
    pub folds: u16,
    /// The most splits from a tree's root to a leaf. By default there is no limit.
    pub max_depth: Option<NonZeroU32>,
    /// The fewest distinct rows in a leaf.
    #[serde(default = "one_row")]
    pub min_samples_leaf: NonZeroU32,
    /// How many features are drawn at each split: a count, `sqrt`, `log2` or `all`.
    #[serde(default = "square_root")]
    pub max_features: MaxFeatures,
    /// Which grid cells get out-of-fold predictions and curves: the `best`, or `all`.
    #[serde(default)]
    pub report: Report,
}

fn hundred_trees() -> List<NonZeroU16> {
    List(NonZeroU16::new(100).into_iter().collect())
}

fn one_seed() -> List<u32> {
    List(vec![1])
}

fn five() -> u16 {
    5
}

fn one_row() -> NonZeroU32 {
    NonZeroU32::MIN
}

fn square_root() -> MaxFeatures {
    MaxFeatures::Rule(Rule::Sqrt)
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Report {
    #[default]
    Best,
    All,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Positive {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Positive {
    /// As a class is spelled, so that `1`, `1.0` and `"1"` name the same one.
    pub fn text(&self) -> String {
        match self {
            Self::Boolean(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => value.to_string(),
            Self::Text(value) => value.clone(),
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, extend("type" = ["integer", "string"]))]
pub enum MaxFeatures {
    Count(NonZeroU32),
    Rule(Rule),
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Rule {
    Sqrt,
    Log2,
    All,
}

impl MaxFeatures {
    pub fn of(&self, features: usize) -> Result<usize> {
        match *self {
            Self::Rule(Rule::Sqrt) => Ok(features.isqrt()),
            Self::Rule(Rule::Log2) => Ok(features.max(2).ilog2() as usize),
            Self::Rule(Rule::All) => Ok(features),
            Self::Count(count) if count.get() as usize <= features => Ok(count.get() as usize),
            Self::Count(count) => Err(Problem::setting(
                "max_features",
                format!("{count} is more than the number of features, which is {features}"),
            )),
        }
    }
}

/// One value, or a list of different ones.
#[derive(Serialize)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a value or a list of values")]
        enum Written<T> {
            One(T),
            Many(Vec<T>),
        }
        Ok(Self(match Written::deserialize(deserializer)? {
            Written::One(value) => vec![value],
            Written::Many(values) => values,
        }))
    }
}

/// One schema of two types, where a choice of schemas would hide which rule a value breaks.
impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("List_of_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::json_schema(generator);
        let mut list = json_schema!({
            "type": [schema.get("type"), "array"],
            "items": schema,
            "minItems": 1,
            "uniqueItems": true,
        });
        schema.ensure_object().append(list.ensure_object());
        schema
    }
}

fn check_list<T: Ord + std::fmt::Debug>(key: &str, values: &[T]) -> Result<()> {
    let mut seen = BTreeSet::new();
    match values.iter().find(|&value| !seen.insert(value)) {
        Some(value) => Err(Problem::setting(key, format!("{value:?} is listed twice"))),
        None if values.is_empty() => Err(Problem::setting(key, "the list is empty")),
        None => Ok(()),
    }
}

/// That no column has two roles, and that no feature is one of the lake's own columns.
pub fn check_roles(label: &str, group: Option<&str>, features: Option<&[String]>) -> Result<()> {
    if group == Some(label) {
        return Err(Problem::setting("group", format!("{label:?} is the label")));
    }
    let Some(features) = features else { return Ok(()) };
    for name in features {
        let role = match name.as_str() {
            name if name == label => "the label",
            name if name.starts_with('_') => "the lake's own column",
            _ => continue,
        };
        let message = format!("{name:?} is {role}, so it cannot be a feature");
        return Err(Problem::setting("features", message));
    }
    check_list("features", features)
}

impl Settings {
    pub fn named_features(&self) -> Option<&[String]> {
        self.features.as_ref().map(|features| &*features.0)
    }

    pub fn check(&self) -> Result<()> {
        if self.folds < 2 {
            return Err(Problem::setting("folds", "cross-validation needs at least 2 folds"));
        }
        check_list("trees", &self.trees.0)?;
        check_list("seeds", &self.seeds.0)?;
        check_roles(&self.label, self.group.as_deref(), self.named_features())?;
        self.named_features().map_or(Ok(()), |names| self.max_features.of(names.len()).map(drop))
    }
}
