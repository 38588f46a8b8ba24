//! The CSV form: for each station, `# KEY: value` lines, a row of names, one of units, and data.

use encoding_rs::UTF_8;
use fieldlake_sdk::{Input, Problem, Result, same_name};
use sheets::{Csv, Grid, Mark, Row, Settings, Sheet, number};

use crate::not_a_time_series;
use crate::summary::Summary;
use crate::tables::{Cell, FOOT, Station, Tables};
use crate::variables::Series;

pub fn is_reply(head: &str) -> bool {
    let head = head.to_lowercase();
    let mut lines = head.split(['\r', '\n']).filter(|line| line.contains(char::is_alphanumeric));
    let starts = |line: &str, with| line.trim_start_matches(['"', ' ']).starts_with(with);
    let has = |key| lines.clone().any(|line| starts(line, key));
    if has("# number_of_objects:")
        || has("# station:") && has("# station name:") && has("# elevation [")
    {
        return true;
    }
    // Without the units, whose row starts with an empty cell, it is some other program's table.
    let is_header =
        |line: &str| ["station_id", "date_time", "_set_"].iter().all(|it| line.contains(it));
    lines.any(is_header)
        && lines.next().is_some_and(|line| {
            line.trim_start_matches(['"', ' ']).starts_with([',', ';', '\t', '|'])
        })
}

pub fn read(input: &mut Input, tables: &mut Tables) -> Result<()> {
    if UTF_8.decode(input.bytes_at(0, crate::HEAD)).0.trim().is_empty() {
        return Err(not_a_time_series("it is empty"));
    }
    let resave = |problem: Problem| match &*problem.code {
        "bad-encoding" => problem.hint("save it in UTF-8, as the service sends it"),
        _ => problem,
    };
    let mut sheet = Csv::open(input, &Settings::default()).map_err(resave)?;
    let mut reader = Reader {
        mark: decimal_mark(sheet.head()),
        tables,
        summary: Summary::default(),
        summarised: false,
        header: None,
    };
    let mut visit = |grid: &Grid| {
        grid.rows.iter().try_for_each(|row| {
            reader.row(grid, row).map_err(|problem| problem.at(format!("line {}", row.line)))
        })
    };
    sheet.scan(&mut visit).map_err(resave)?;
    if reader.header.is_none() && !reader.summarised {
        return Err(not_a_time_series("no row names Station_ID and Date_Time"));
    }
    if let Some(warning) = reader.summary.judge(reader.header.is_some())? {
        reader.tables.output.warn(warning);
    }
    Ok(())
}

/// A comma only if a spreadsheet saved the reply again.
fn decimal_mark(head: &Grid) -> Mark {
    let mut cells =
        head.rows.iter().filter(|row| !head.is_comment(row)).flat_map(|it| head.cells(it));
    let reads = |cell, mark| number::shape(cell, mark).is_some();
    match cells.any(|cell| reads(cell, Mark::Comma) && !reads(cell, Mark::Point)) {
        true => Mark::Comma,
        false => Mark::Point,
    }
}

struct Reader<'a, 'b> {
    tables: &'a mut Tables<'b>,
    mark: Mark,
    summary: Summary,
    /// Whether any line of a summary has come.
    summarised: bool,
    header: Option<Header>,
}

struct Header {
    names: Vec<String>,
    station: usize,
    time: usize,
    /// Each with its column, once the units are known.
    series: Option<Vec<(usize, Series)>>,
}

fn text(cell: &[u8]) -> &str {
    str::from_utf8(cell).unwrap_or_default()
}

impl Header {
    fn find(grid: &Grid, row: &Row) -> Option<Self> {
        let named = |name| grid.cells(row).position(|cell| same_name(text(cell), name));
        let (station, time) = (named("Station_ID")?, named("Date_Time")?);
        let names = grid.cells(row).take(grid.extent(row)).map(|cell| text(cell).into()).collect();
        Some(Self { names, station, time, series: None })
    }

    fn with_units<'a>(&self, unit: impl Fn(usize) -> &'a str) -> Result<Vec<(usize, Series)>> {
        let mut all: Vec<(usize, Series)> = Vec::new();
        for (column, name) in self.names.iter().enumerate() {
            if ![self.station, self.time].contains(&column) && !name.is_empty() {
                let series = Series::new(name, |_| Some(unit(column).into()));
                if let Some((other, _)) = all.iter().find(|(_, other)| other.key() == series.key())
                {
                    let why = format!("columns {} and {} have one name", other + 1, column + 1);
                    return Err(not_a_time_series(&why));
                }
                all.push((column, series));
            }
        }
        all.sort_by(|one, other| one.1.key().cmp(&other.1.key()));
        Ok(all)
    }
}

impl Reader<'_, '_> {
    fn row(&mut self, grid: &Grid, row: &Row) -> Result<()> {
        if grid.is_comment(row) {
            // The service does not quote a comma in a station's name.
            self.comment(&grid.filled(row).map(text).collect::<Vec<_>>().join(", "));
            return Ok(());
        }
        let cell = |column| text(grid.cell(row, column));
        let is_data = |it: &Header| cell(it.time).starts_with(|first: char| first.is_ascii_digit());
        if !self.header.as_ref().is_some_and(is_data)
            && let Some(header) = Header::find(grid, row)
        {
            self.header = Some(header);
            return Ok(());
        }
        // Whatever stands above the first header is a title.
        let Some(header) = &mut self.header else { return Ok(()) };
        let (id, time) = (cell(header.station), cell(header.time));
        if header.series.is_none() {
            let has_units = id.is_empty() && time.is_empty();
            header.series =
                Some(header.with_units(|column| if has_units { cell(column) } else { "" })?);
            if has_units {
                return Ok(());
            }
        }
        let unnamed = |(column, cell): (usize, &[u8])| {
            !cell.is_empty() && header.names.get(column).is_none_or(String::is_empty)
        };
        if (row.width as usize) < header.names.len() || grid.cells(row).enumerate().any(unnamed) {
            let message = format!("the row's cells do not match the {} names", header.names.len());
            return Err(Problem::new("ragged-row", message).hint("the reply may be cut short"));
        }
        if id.is_empty() {
            return Err(not_a_time_series("a row has no Station_ID"));
        }
        let stations = &mut self.tables.stations;
        let station = stations.iter().rposition(|it| it.id == id).unwrap_or_else(|| {
            stations.push(Station { id: id.into(), ..Station::default() });
            stations.len() - 1
        });
        let series = header.series.iter().flatten();
        let cells = series.map(|(column, series)| (series, Cell::read(cell(*column), self.mark)));
        self.tables.observe(station, time, cells)
    }

    fn comment(&mut self, line: &str) {
        let Some((key, value)) = line.trim_start_matches('#').split_once(':') else { return };
        let (key, value) = (key.trim().to_ascii_uppercase(), value.trim());
        let number = Mark::ALL.iter().find_map(|&mark| Cell::read(value, mark).number());
        let words = Some(value.to_owned()).filter(|value| !value.is_empty());
        self.summarised |=
            matches!(&*key, "NUMBER_OF_OBJECTS" | "RESPONSE_CODE" | "RESPONSE_MESSAGE");
        match (&*key, self.tables.stations.last_mut()) {
            ("RESPONSE_CODE", _) => self.summary.code = number.map(|code| code as i64),
            ("RESPONSE_MESSAGE", _) => self.summary.message = value.into(),
            ("STATION", _) => {
                self.tables.stations.push(Station { id: value.into(), ..Station::default() });
            }
            ("STATION NAME", Some(station)) => station.name = words,
            ("STATE", Some(station)) => station.state = words,
            ("LATITUDE", Some(station)) => station.latitude = number,
            ("LONGITUDE", Some(station)) => station.longitude = number,
            ("ELEVATION [FT]", Some(station)) => station.elevation_m = number.map(|it| it * FOOT),
            ("ELEVATION [M]", Some(station)) => station.elevation_m = number,
            _ => {}
        }
    }
}
