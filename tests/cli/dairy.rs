//! The dairy example, against what `xtask/src/dairy` is known to have put in its files.

use std::fs;
use std::process::Command;

use crate::site::{Ran, Site};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/dairy");
const FAULTY: &str = "loads_2025-11-10.csv";
const FAULTY_ROWS: &str = "SELECT count(*) FROM tmr WHERE date = '2025-11-10'";

fn copy_of_the_example() -> Site {
    let site = Site::new();
    site.copy(EXAMPLE, ".");
    site
}

/// With none of the variables that would make it reach another machine.
fn run(site: &Site) -> Ran {
    let mut command = site.command(&["run", "--locked"]);
    for name in ["SYNOPTIC_TOKEN", "DAIRY_WEBHOOK", "SMTP_SERVER", "SMTP_USER", "SMTP_PASSWORD"] {
        command.env_remove(name);
    }
    command.output().unwrap().into()
}

#[test]
fn a_farms_files_join_up_by_cow_and_day_and_a_faulty_one_is_held() {
    let site = copy_of_the_example();
    run(&site).exits(0).says("98 delivered");
    for (query, truth) in TRUTHS {
        assert_eq!(site.sql(query), *truth, "{query}");
    }

    site.copy("faulty", "data/tmr");
    run(&site).exits(1).says("1 failed");
    site.run(&["held"]).exits(0).says(FAULTY).says(r#"likely "dry_actual_weight" renamed"#);
    assert_eq!(site.sql(FAULTY_ROWS), "0");
}

/// Queries, and the rows that they must give.
const TRUTHS: &[(&str, &str)] = &[
    // 47 animals for 28 days, but for the 17 after one was sold and the 14 before one was bought.
    (
        "SELECT count(*), count(DISTINCT animal), count(DISTINCT concat(animal, date)), count(pen), count(thi_max) FROM cow_day",
        "1285,47,1285,1285,1285",
    ),
    // The parlour's last day is unfinished.
    (
        "SELECT min(date), max(date), count(milk_kg), min(dim) FROM cow_day WHERE number = '5' GROUP BY animal ORDER BY 1",
        "2025-10-13,2025-10-23,11,173 | 2025-10-27,2025-11-09,13,44",
    ),
    (
        "SELECT system, id, status, days FROM unlinked ORDER BY 1",
        "afimilk,777,unmatched,3 | feeder,906,unmatched,26 | illumina,5,ambiguous,0",
    ),
    // Cow 8's tag was rounded, and cow 5's genotype cannot be placed.
    (
        "SELECT count(net_merit_usd), count(snps_called), (SELECT cow FROM zoetis WHERE tag IS NULL) FROM genetics",
        "12,11,8",
    ),
    // DAY_MILK.DAT's sessions add up to the daily table's grams, on the 742 finished days less a
    // missed session, a rejected one and a rejected daily row.
    (
        "SELECT count(*), max(abs(milk_kg - s.yield_kg)) < 0.02 FROM cow_day c JOIN sensors_daily s ON s.cow = c.number AND s.date = c.date WHERE milk_kg IS NOT NULL",
        "739,true",
    ),
    (
        "SELECT pen, parlour_kg > 0, robot_kg > 0, events FROM cow_day WHERE number = '12' AND date BETWEEN '2025-10-28' AND '2025-10-30' ORDER BY date",
        "1,true,, | 3,true,true,MOVE | 3,,true,",
    ),
    // 25 °C and 50% give 77 - 0.275 * 19. The day that the clocks go back has 25 hours.
    ("SELECT DISTINCT round(thi_max, 3) FROM cow_day WHERE date = '2025-10-17'", "71.775"),
    (
        "SELECT date, readings FROM weather_days WHERE readings != 24 ORDER BY 1",
        "2025-11-02,25 | 2025-11-05,23",
    ),
    ("SELECT count(*), count(air_temp_c) FROM weather WHERE air_temp_c_filled", "2,2"),
    // A visit at 23:58, and one at the first of two 01:30s.
    (
        "SELECT cow, date FROM visits WHERE (cow = '101' AND time = '2025-10-21T03:58:00Z') OR (cow = '102' AND time = '2025-11-02T05:30:00Z') ORDER BY 1",
        "101,2025-10-20 | 102,2025-11-02",
    ),
    (
        "SELECT c.visits = count(*) FROM cow_day c JOIN visits v ON v.cow = c.number WHERE c.number = '101' AND c.date = '2025-10-20' \
        AND time >= '2025-10-20T04:00:00Z' AND time < '2025-10-21T04:00:00Z' GROUP BY c.visits",
        "true",
    ),
    // Each cow is called 55 lb. One load has no weight, and one is rejected.
    (
        "SELECT round(avg(dry_matter_kg)), count(DISTINCT date) FILTER (WHERE dry_matter_kg IS NULL) FROM cow_day WHERE lactation > 0",
        "25.0,2",
    ),
    // The stuck meter's session is in two files.
    (
        r#"SELECT "column", round(CAST(value AS DOUBLE), 1) FROM (SELECT * FROM calves_rejects
        UNION ALL SELECT * FROM dairycomp_rejects UNION ALL SELECT * FROM parlour_rejects UNION ALL SELECT * FROM sensors_rejects
        UNION ALL SELECT * FROM tmr_rejects UNION ALL SELECT * FROM weather_rejects) ORDER BY 1"#,
        "activity_steps_h,9999.0 | dim,17408.0 | loaded_kg,5660.8 | milk_kg,88.8 | milk_kg,88.8 | milk_l,-2.5 | relative_humidity_pct,140.0",
    ),
    ("SELECT cow, value FROM visits_rejects", "105,99.9"),
    // The extracted table still has the repeated row and the rejected one.
    (
        "SELECT sum(duplicates), (SELECT count(*) FROM sensors_daily_before_validate) - (SELECT count(*) FROM sensors_daily) FROM sensors_counts",
        "1,2",
    ),
    // The four volatile cows.
    (
        "SELECT number FROM (SELECT number FROM resilience ORDER BY log_variance DESC NULLS LAST LIMIT 4) ORDER BY 1",
        "108 | 19 | 23 | 7",
    ),
];

#[test]
#[ignore = "needs Python"]
fn a_mended_file_is_delivered_and_the_lake_replays_and_makes_a_valid_package() {
    let site = copy_of_the_example();
    site.copy("faulty", "data/tmr");
    run(&site).exits(1);
    let faulty = fs::read_to_string(site.path("faulty").join(FAULTY)).unwrap();
    site.write(&format!("tmr/{FAULTY}"), faulty.replace("_wt", "_weight"));
    run(&site).exits(0);
    site.run(&["held"]).exits(0).says("No input is held");
    assert_eq!(site.sql(FAULTY_ROWS), "12");

    site.run(&["replay"]).exits(0);
    site.run(&["export", "out", "--title", "Synthetic dairy", "--license", "CC0-1.0"]).exits(0);
    let package = fs::read_to_string(site.path("out/datapackage.json")).unwrap();
    assert!(package.contains("Each cow's milk at each of three sessions a day"));

    let mut python =
        Command::new(std::env::var_os("FIELDLAKE_PYTHON").expect("FIELDLAKE_PYTHON is set"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/check_deposit.py")).arg("out");
    Ran::from(python.current_dir(&site.root).output().unwrap()).exits(0).says("valid resources");
}
