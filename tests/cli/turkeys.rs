//! The example pipeline, on its own synthetic birds and on the study's three real ones.

use crate::site::Site;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/turkeys");

#[test]
fn the_example_goes_from_raw_files_to_a_trained_classifier() {
    let site = Site::new();
    site.run(&["run", EXAMPLE, "--locked"]).exits(0).says("124 delivered");
    assert_eq!(
        site.schema("gait_features"),
        "bird:text peak_force:float64 time_on_plate:float64 steps:int64 score:int32"
    );
    let whole =
        "SELECT count(*), count(peak_force + time_on_plate + steps + score) FROM gait_features";
    assert_eq!(site.sql(whole), "60,60");
    let grid = "SELECT trees, count(DISTINCT seed), avg(auroc) > 0.6 AND avg(auprc) > 0.4 FROM gait_scores GROUP BY 1 ORDER BY 1";
    assert_eq!(site.sql(grid), "3,5,true | 10,5,true | 25,5,true | 40,5,true");

    let agreeing = "SELECT count(*) AS matched, count(b.wingband), max(seconds_later) FROM time_links t \
        LEFT JOIN birds b ON (b.fpfolders = t.recording AND b.imufiles = t.candidate) \
        WHERE source = 'plate' AND status = 'matched'";
    assert_eq!(site.sql(agreeing), "59,59,39.0");
    assert_eq!(
        site.sql("SELECT DISTINCT recording, status FROM unlinked ORDER BY 1"),
        "121,ambiguous | MT_01200001_020,ambiguous | MT_01200001_900,unmatched | MT_01200001_901,ambiguous"
    );
    let filmed =
        "SELECT count(*), min(valid_share), min(min_m) < 1, count(min_m) < 27 FROM camera_depth";
    assert_eq!(site.sql(filmed), "27,1.0,true,true");
    let pictures = "SELECT bird, frame_number, png FROM pictures";
    site.run(&["sql", pictures, "--format", "files", "-o", "frames"]).exits(0).says("27 files");
    assert!(std::fs::read(site.path("frames/101_26.png")).unwrap().starts_with(b"\x89PNG"));
    site.run(&["run", EXAMPLE, "--locked"]).exits(0).says("Nothing to commit");
}

#[test]
#[ignore = "needs FIELDLAKE_CORPUS"]
fn three_real_birds_give_the_published_features_and_are_too_few_to_train_on() {
    let data = std::env::var("FIELDLAKE_CORPUS").unwrap() + "/turkey";
    let (site, run) = (Site::new(), ["run", EXAMPLE, "--locked", "--data", &data]);
    site.run(&run).exits(1).says("7 delivered").says("3 rows are too few to train on");
    assert_eq!(
        site.sql(
            "SELECT bird, round(peak_force, 8), round(time_on_plate, 8), score FROM gait_features"
        ),
        "18936,175.70507664,1.6,4 | 19778,158.57531882,3.45,1 | 19873,177.03780871,1.79,2"
    );
    let linked = "SELECT count(*), round(max(seconds_later)) FROM time_links t \
        JOIN birds b ON (b.fpfolders = t.recording AND b.imufiles = t.candidate) WHERE status = 'matched'";
    assert_eq!(site.sql(linked), "3,38.0");

    let example = Site::new();
    example.run(&run[..3]).exits(0);
    example.run(&run).exits(2).says("holds none of those files");
}
