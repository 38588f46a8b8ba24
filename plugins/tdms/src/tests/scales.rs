//! Each scale is given what its sensor would put out, and must give back what was sensed.

use tdms_writer::Scaler;

use super::*;

fn entry(segment: Segment, index: u32, kind: &str, settings: &[(&str, f64)]) -> Segment {
    let segment = segment.with(&format!("NI_Scale[{index}]_Scale_Type"), kind);
    settings.iter().fold(segment, |segment, (name, value)| {
        segment.with(&format!("NI_Scale[{index}]_{kind}_{name}"), *value)
    })
}

fn channel(stored: &[f64]) -> Segment {
    Segment::new().channel("g", "c", stored).with("unit_string", "N")
}

#[track_caller]
fn assert_scales(segment: Segment, expected: &[f64], tolerance: f64) {
    let found = values::<f64>(&decode([segment]), "c");
    let close = found.len() == expected.len()
        && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "expected {expected:?}, found {found:?}");
}

const DOUBLE: &[(&str, f64)] = &[("Slope", 2.0), ("Y_Intercept", 0.0)];

#[test]
fn entries_form_a_graph_whose_output_is_the_last() {
    let segment = entry(channel(&[1.0, 2.0]), 0, "Linear", &[("Slope", 3.0), ("Y_Intercept", 1.0)]);
    let segment = entry(
        segment,
        1,
        "Polynomial",
        &[
            ("Coefficients_Size", 3.0),
            ("Coefficients[0]", 1.0),
            ("Coefficients[1]", 0.0),
            ("Coefficients[2]", 10.0),
        ],
    );
    let segment = entry(
        segment,
        2,
        "Subtract",
        &[("Left_Operand_Input_Source", 0.0), ("Right_Operand_Input_Source", 1.0)],
    );
    let segment = entry(
        segment,
        3,
        "Add",
        &[("Left_Operand_Input_Source", 2.0), ("Right_Operand_Input_Source", u32::MAX.into())],
    );
    let segment = entry(segment, 4, "AdvancedAPI", &[("Input_Source", 3.0)]);
    assert_scales(
        entry(segment, 5, "Reciprocal", &[("Input_Source", 4.0)]),
        &[1.0 / 8.0, 1.0 / 36.0],
        0.0,
    );
}

#[test]
fn a_scale_is_inherited_unless_the_values_are_already_scaled() {
    let file = || entry(Segment::new().object(&[]), 0, "Linear", DOUBLE);
    assert_scales(file().channel("g", "c", &[3i16]), &[6.0], 0.0);
    assert_scales(
        file().channel("g", "c", &[3.0]).with("NI_Scaling_Status", "scaled"),
        &[3.0],
        0.0,
    );
    assert_eq!(values::<str>(&decode([file().channel("g", "t", &["text"])]), "t"), ["text"]);
}

fn table(segment: Segment, before: [f64; 2], after: [f64; 2]) -> Segment {
    let settings = [
        ("Pre_Scaled_Values[0]", before[0]),
        ("Pre_Scaled_Values[1]", before[1]),
        ("Scaled_Values[0]", after[0]),
        ("Scaled_Values[1]", after[1]),
    ];
    entry(segment, 0, "Table", &settings)
}

#[test]
fn a_table_interpolates_in_either_order_and_is_flat_beyond_its_ends() {
    for (before, after) in [([0.0, 4.0], [10.0, 50.0]), ([4.0, 0.0], [50.0, 10.0])] {
        assert_scales(
            table(channel(&[-1.0, 1.0, 4.0, 9.0]), before, after),
            &[10.0, 20.0, 50.0, 50.0],
            1e-12,
        );
    }
}

#[test]
fn a_cold_junctions_table_leads_from_volts_to_degrees() {
    let segment = table(channel(&[1.5]), [0.0, 50.0], [2.0, 1.0]);
    let couple =
        [("Thermocouple_Type", 10073.0), ("Scaling_Direction", 1.0), ("Input_Source", 0.0)];
    assert_scales(entry(segment, 1, "Thermocouple", &couple), &[1000.0], 0.5);
}

#[test]
fn thermocouples_agree_with_the_its90_tables_both_ways() {
    // Microvolts at 300 °C, and for the types that reach it at -100 °C, from NIST Monograph 175.
    let warm = [
        (10047, 431),
        (10055, 21036),
        (10072, 16327),
        (10073, 12209),
        (10077, 9341),
        (10082, 2401),
        (10085, 2323),
        (10086, 14862),
    ];
    let cold = [(10055, -5237), (10072, -4633), (10073, -3554), (10077, -2407), (10086, -3379)];
    for (celsius, couples) in [(300.0, &warm[..]), (-100.0, &cold)] {
        for &(code, microvolts) in couples {
            let scale = |stored: f64, direction| {
                entry(
                    channel(&[stored]),
                    0,
                    "Thermocouple",
                    &[("Thermocouple_Type", code.into()), ("Scaling_Direction", direction)],
                )
            };
            assert_scales(scale(celsius, 1.0), &[microvolts.into()], 0.6);
            assert_scales(scale(microvolts.into(), 0.0), &[celsius], 0.2);
        }
    }
}

#[test]
fn an_rtd_is_inverted_on_both_sides_of_zero_and_without_its_leads() {
    let (a, b, c) = (3.9083e-3, -5.775e-7, -4.183e-12);
    let celsius = [-200.0, -0.5, 0.0, 25.0, 850.0];
    for (wires, leads) in [(2.0, 1.0), (3.0, 0.5), (4.0, 0.0)] {
        let ohms = |t: f64| {
            100.0
                * (1.0
                    + a * t
                    + b * t * t
                    + if t < 0.0 { c * (t - 100.0) * t.powi(3) } else { 0.0 })
        };
        let volts = celsius.map(|t| 0.001 * (ohms(t) + leads));
        let settings = [
            ("Current_Excitation", 0.001),
            ("R0_Nominal_Resistance", 100.0),
            ("A", a),
            ("B", b),
            ("C", c),
            ("Lead_Wire_Resistance", 0.5),
            ("Resistance_Configuration", wires),
        ];
        assert_scales(entry(channel(&volts), 0, "RTD", &settings), &celsius, 1e-9);
    }
}

#[test]
fn a_thermistor_reads_the_same_under_either_excitation() {
    // These coefficients describe a thermistor of 10 kΩ at 25 °C.
    for (excitation, supply, volts) in [(10134.0, 1e-4, 1.0), (10322.0, 3.0, 2.0)] {
        let settings = [
            ("Excitation_Type", excitation),
            ("Excitation_Value", supply),
            ("R1_Reference_Resistance", 5000.0),
            ("Resistance_Configuration", 4.0),
            ("Lead_Wire_Resistance", 0.0),
            ("A", 1.129_148e-3),
            ("B", 2.341_25e-4),
            ("C", 8.767_41e-8),
            ("Temperature_Offset", 273.15),
        ];
        assert_scales(entry(channel(&[volts]), 0, "Thermistor", &settings), &[25.0], 0.001);
    }
}

#[test]
fn every_bridge_gives_back_the_strain_on_its_gauges() {
    let (strain, factor, poisson, supply, at_rest) = (0.002, 2.1, 0.3, 2.5, 0.001);
    let (along, across) = (strain * factor, -strain * factor * poisson);
    for (code, changes) in [
        (10183.0, [-along, along, -along, along]),
        (10184.0, [across, -across, -along, along]),
        (10185.0, [across, along, across, along]),
        (10188.0, [0.0, 0.0, across, along]),
        (10189.0, [0.0, 0.0, -along, along]),
        (10271.0, [0.0, 0.0, 0.0, along]),
        (10272.0, [0.0, 0.0, 0.0, along]),
    ] {
        let [r1, r2, r3, r4] = changes.map(|change: f64| 350.0 * (1.0 + change));
        let volts = at_rest + supply * (r3 / (r3 + r4) - r2 / (r1 + r2));
        let settings = [
            ("Configuration", code),
            ("Poisson_Ratio", poisson),
            ("Gage_Resistance", 350.0),
            ("Lead_Wire_Resistance", 0.0),
            ("Initial_Bridge_Voltage", at_rest),
            ("Gage_Factor", factor),
            ("Bridge_Shunt_Calibration_Gain_Adjustment", 1.0),
            ("Voltage_Excitation", supply),
        ];
        assert_scales(entry(channel(&[volts]), 0, "Strain", &settings), &[strain], 1e-12);
    }
}

#[test]
fn values_that_cannot_be_scaled_never_pass_as_units() {
    let counts = Segment::new().daqmx(
        ["g", "c"],
        false,
        1,
        &[Scaler { code: 3, buffer: 0, offset: 0, id: 0 }],
        &[2],
    );
    let stored = || Segment::new().channel("g", "c", &[7i16]).with("unit_string", "N");
    for segment in [
        entry(stored(), 0, "Invented", &[]),
        entry(stored(), 0, "Linear", &[("Slope", 2.0)]),
        entry(stored(), 0, "Reciprocal", &[("Input_Source", 0.0)]),
        counts.with("unit_string", "V").raw(&[7, 0]),
    ] {
        let output = decode([segment]);
        assert_eq!(output.columns("g"), ["sample", "c_raw"]);
        assert_eq!(
            (values::<i16>(&output, "c_raw"), &output.first("g", "c_raw").unit),
            (vec![7], &None)
        );
        assert_eq!(warnings(&output), ["unscaled"]);
    }
}
