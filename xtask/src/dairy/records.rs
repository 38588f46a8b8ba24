//! The herd's records: DairyComp's weekly cow lists and events, and PCDart's test day.

use fastrand::Rng;

use super::herd::{Animal, MOVED, MOVER};
use super::{Files, KG_PER_LB, SUNDAYS, date, noise, spelled};

const TEST_DAY: i64 = 15;
/// Farm number, day, event and remark.
const EVENTS: [(u32, i64, &str, &str); 11] = [
    (104, 1, "BRED", "SYNTHETIC"),
    (16, 3, "PREG", "38 DAYS"),
    (19, 4, "LAME", "-"),
    (19, 4, "FOOTRIM", "LR ULCER"),
    (26, 8, "OPEN", ""),
    (108, 11, "MAST", "RF"),
    (20, 15, "BRED", "SYNTHETIC"),
    (MOVER, MOVED, "MOVE", "TO ROBOT"),
    (7, 18, "MAST", "LF"),
    (903, 19, "PNEU", "-"),
    (24, 24, "FOOTRIM", ""),
];

fn american(day: i64) -> String {
    spelled(day, "%m/%d/%y")
}

fn calved(animal: &Animal) -> String {
    if animal.is_cow() { american(animal.calved) } else { "00000000".into() }
}

fn cow_list(herd: &[Animal], today: i64) -> String {
    let mut text = r#""ID","EID","CBRD","BDAT","EDAT","PEN","LACT","FDAT","TODAY","#.to_owned();
    let mut total = 0;
    for (animal, pen) in herd.iter().filter_map(|animal| Some((animal, animal.pen(today)?))) {
        // She has lost her tag by the last list.
        let lost = animal.number == 27 && today == SUNDAYS[3];
        text += &format!(
            "\r\n{:10} ,{:15},H    ,{},{},{pen:6} ,{:4} ,{},{},",
            animal.number,
            if lost { "-".into() } else { animal.tag.to_string() },
            american(animal.born),
            american(animal.entered),
            animal.lactation,
            calved(animal),
            american(today),
        );
        total += 1;
    }
    text + &format!("\r\nTotal: {total}\r\n")
}

/// Those of the last two weeks, so each is in two files.
fn events(herd: &[Animal], today: i64) -> String {
    let mut text = r#""ID","PEN","BDAT","FDAT","LACT","Event","DIM","Date","Remark","Protocols","Technician","#.to_owned();
    for animal in herd {
        let own = EVENTS.into_iter().filter(|event| event.0 == animal.number);
        let own = own.map(|(_, day, event, remark)| (day, event, remark));
        let sale = animal.sold.map(|day| (day, "SOLD", "LOW MILK"));
        let purchase = (animal.entered > 0).then_some((animal.entered, "BOUGHT", ""));
        let recent = own.chain(sale).chain(purchase);
        for (day, event, remark) in recent.filter(|event| (today - 13..=today).contains(&event.0)) {
            let days_in_milk = match (animal.number, animal.is_cow()) {
                (24, _) => 17408,
                (_, true) => day - animal.calved,
                (_, false) => day - animal.born,
            };
            let row = format!(
                "\r\n{:10} ,{:6} ,{},{},{:4} ,{event:11},{days_in_milk:4} ,{},{remark:16},{:16},,",
                animal.number,
                animal.pen(day).expect("she is in the herd"),
                american(animal.born),
                calved(animal),
                animal.lactation,
                american(day),
                "",
            );
            text += &row.repeat(if event == "PREG" { 2 } else { 1 });
        }
    }
    text + "\r\n"
}

fn test_day(herd: &[Animal], rng: &mut Rng) -> String {
    let mut text = "AgeYRMO_Ref,BarnName,DIM,Milk,LastCalv,Fat%,Pro%,DHIID\r\n".to_owned();
    for cow in herd.iter().filter(|cow| cow.is_cow() && cow.pen(TEST_DAY).is_some()) {
        let months = (cow.calved - cow.born) * 12 / 365;
        let solids = format!("{:.1},{:.1}", 3.9 + 0.3 * noise(rng), 3.1 + 0.1 * noise(rng));
        text += &format!(
            "{:02}-{:02},{},{},{:.1},{},{},{}\r\n",
            months / 12,
            months % 12,
            cow.number,
            TEST_DAY - cow.calved,
            cow.milk_kg(TEST_DAY) / KG_PER_LB,
            american(cow.calved),
            // A spilled sample, and one that was never analysed.
            match cow.number {
                6 => "0,0",
                110 => ".,.",
                _ => &solids,
            },
            cow.tag,
        );
    }
    text
}

pub fn write(herd: &[Animal], rng: &mut Rng, files: &mut Files) {
    files.add(format!("dairycomp/cows_{}.csv", date(-1)), cow_list(herd, -1));
    for day in SUNDAYS {
        files.add(format!("dairycomp/cows_{}.csv", date(day)), cow_list(herd, day));
        files.add(format!("dairycomp/events_{}.csv", date(day)), events(herd, day));
    }
    files.add(format!("pcdart/005_{}.csv", date(TEST_DAY)), test_day(herd, rng));
}
