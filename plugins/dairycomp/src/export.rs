//! The kinds of export, and how their headers differ from other people's.

use fieldlake_sdk::{Problem, Result};

use crate::items::spelling;

/// Items whose names are DairyComp's own.
const TELLING: [&str; 20] = [
    "BDAT", "FDAT", "DDAT", "CDAT", "HDAT", "EDAT", "ARDAT", "ABDAT", "PODAT", "VDAT", "FRSH",
    "DRYDT", "CBRD", "RPRO", "SREG", "DREG", "MGSID", "GNDR", "DSLH", "TBRD",
];
/// Items whose names others use too.
const COMMON: [&str; 7] = ["PEN", "LACT", "DIM", "EID", "REG", "RC", "DCC"];

#[derive(Clone, Copy, PartialEq)]
pub enum Export {
    /// With the place of the column `Event`. Those before it are the items that were asked for.
    Events(usize),
    Cows,
    Summary,
}

impl Export {
    /// From a header's [`spelling`]s.
    pub fn of(names: &[String]) -> Result<Self> {
        let has = |name: &str| names.iter().any(|it| it == name);
        let event = names.iter().position(|name| name == "EVENT").filter(|_| has("DATE"));
        match event {
            Some(event) if has("ID") => Ok(Self::Events(event)),
            _ if has("ID") => Ok(Self::Cows),
            _ if has("TOTAL") && (has("DATES") || has("68_CI")) => Ok(Self::Summary),
            _ => Err(Problem::new("no-such-column", "there is no item ID, and this is no summary")
                .hint("export ID too; or if the farm has renamed it, say so in `items`")),
        }
    }

    pub fn table(self) -> &'static str {
        match self {
            Self::Events(_) => "events",
            Self::Cows => "cows",
            Self::Summary => "summary",
        }
    }
}

pub fn is_recognised(head: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(head).0.split(['\n', '\r']).any(is_header)
}

fn is_header(line: &str) -> bool {
    let names: Vec<String> = line.split([',', ';', '\t', '|']).map(spelling).collect();
    let count =
        |known: &[&str]| known.iter().filter(|&it| names.iter().any(|name| name == it)).count();
    // DairyComp quotes each name, and ends the line with a comma.
    let untouched = line.starts_with('"') && line.trim_end().ends_with("\",");
    let (telling, common) = (count(&TELLING), count(&COMMON));
    match Export::of(&names) {
        Ok(Export::Events(_)) if count(&["DIM", "REMARK"]) == 2 => true,
        Ok(Export::Events(_) | Export::Cows) => {
            telling > 0 && telling + common > 1 || untouched && telling + common > 0
        }
        Ok(Export::Summary) => count(&["68_CI"]) == 1 || untouched && count(&["MILKING"]) == 1,
        Err(_) => false,
    }
}
