# yaml-language-server: $schema=../../docs/fieldlake.schema.json
# A dairy farm's seven systems and its weather, after Purdue's Animal Science Data Ecosystem (PASDE).
# The files in data/ are synthetic.
#
# Each source is extracted by its decoder, then validated, tidied and checked. `keep` stores the
# table as it was extracted, as TABLE_before_validate. SQL then joins them by animal and day.

data: data

sources:
  # ---- DairyComp 305: who is in the herd, and what happened to her

  herd:
    files: dairycomp/cows_*.csv
    chain:
      - use: dairycomp
      - use: validate
        keep: true
        with:
          fieldsMatch: subset             # a list may have more items than these
          fields:
            - &cow {name: cow, constraints: {required: true, pattern: "[0-9]+"}}
            - {name: eid, constraints: {pattern: "[0-9]{15}"}}
            - {name: birth_date, type: date}
            - {name: edat, type: date}
            - {name: pen}
            - {name: lactation, type: integer}
            - {name: fresh_date, type: date}
            - {name: today, type: date, constraints: {required: true}}
      - use: tidy
        with:
          columns: {tag: {from: eid, type: id}, entry_date: {from: edat}, date: {from: today}}
      - use: check
        with:
          rules:
            - {column: [birth_date, entry_date], required: true, action: reject}
            - {unique: [cow], action: stop}
            - {column: tag, required: true}
    key: [cow, date]
    expect_every: 8d                      # weekly, with a day to spare
    metadata:
      identification: {title: Cow list, description: Every animal in the herd on the day of the list}
      provider: &dairycomp {system: DairyComp 305, origin: Synthetic}
      structure:
        cow: &number {description: "Farm number, which a later animal may be given too", example: "5"}
        tag: &tag {description: Electronic ear tag, example: "840003000123456"}
        entry_date: {description: The day she was born on the farm or bought, example: 2025-10-27}
      quality: {faults: A lost tag is a dash. An animal that has left is not listed}
      technical: &padded {format: CSV with padded cells, arrives: Weekly}
      integration: {joins: Farm number and birth date make the table animals}

  dairycomp:
    files: dairycomp/events_*.csv
    chain:
      - use: dairycomp
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          minRows: 0                      # a quiet week
          fields:
            - *cow
            - &date {name: date, type: date, constraints: {required: true}}
            - {name: event, constraints: {required: true}}
            - {name: birth_date, type: date}
            - {name: pen}
            - {name: lactation, type: integer}
            - {name: fresh_date, type: date}
      - use: tidy
        with: {drop: [technician], drop_duplicates: true}
      - use: check
        with:
          rules:
            - {column: dim, min: 0, max: 1500, action: reject}
            - {column: event, allowed: [BOUGHT, BRED, DIED, DRY, FOOTRIM, FRESH, LAME, MAST, MOVE, OPEN, PNEU, PREG, SOLD]}
    key: [cow, birth_date, date, event]   # each file goes back two weeks
    expect_every: 8d
    metadata:
      identification: {title: Events, description: "Breedings, illnesses, moves, purchases and sales"}
      provider: *dairycomp
      structure:
        cow: *number
        event: {description: DairyComp's code for what happened, example: MAST}
        dim: {description: "Days in milk, or a calf's age", unit: d, example: 120}
      quality: {faults: "Typed by hand, so rows repeat and some hold rubbish"}
      technical: *padded
      integration: {joins: "By farm number, birth date and date"}

  # ---- Afimilk: the parlour, which milks pens 1 and 2

  parlour:
    files: afimilk/DAY_MILK_*.DAT         # the decoder's own key picks the newest of each session
    chain:
      - use: afimilk
        with: {date_order: dmy, mass_unit: kg}
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          fields: [*cow, *date, {name: session, type: integer}, {name: yield_kg, type: number}]
          primaryKey: [cow, date, session]
      - use: tidy
        with: {columns: {milk_kg: {from: yield_kg}}}
      - use: check
        with:
          max_rejected: 0.1
          rules:
            - &one_milking {column: milk_kg, min: 0, max: 45, action: reject}
    expect_every: 36h
    metadata:
      identification: {title: Parlour yields, description: Each cow's milk at each of three sessions a day}
      provider: &afimilk {system: Afimilk, origin: Synthetic}
      structure:
        cow: *number
        session: {description: "The day's milking, from 1", example: 2}
        milk_kg: &milking {description: Milk at one milking, unit: kg, example: 12.4}
      quality: {faults: A missed session is a zero. A file's last day is unfinished}
      technical: {format: DAY_MILK.DAT, arrives: "Nightly, with the last three days"}
      integration: &by_number {joins: By farm number and date}

  sensors:
    files: afimilk/daily_*.csv
    chain:
      - use: afimilk
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          minRows: 20                     # fewer cows means an export that was cut short
          fields: [*cow, *date, {name: activity_steps_h, type: number}, {name: rest_time_s, type: number}]
      - use: tidy
        with:
          columns: {rest_min: {from: rest_time_s, to: min}}
          drop_duplicates: true
      - use: check
        with:
          rules:
            - {column: activity_steps_h, min: 0, max: 1500, action: reject}
            - {column: rest_min, min: 0, max: 1440, action: reject}
            - {column: activity_steps_h, max_missing: 0.5, action: stop}
            - {column: activity_steps_h, outliers: 10}
    expect_every: 36h
    metadata:
      identification: {title: Parlour sensors, description: "Each cow's activity, rest, weight and milk solids, by day"}
      provider: *afimilk
      structure:
        activity_steps_h: {description: Steps counted by the leg tag, unit: steps/h, example: 160}
        rest_min: {description: Time lying down, unit: min, example: 660}
        weight_kg: {description: Body weight on the walk-over scale, unit: kg, example: 640}
      quality: {faults: A cow that missed the scale weighs zero. High activity may be a heat and no fault}
      technical: {format: CSV with units in the header, arrives: Nightly}
      integration: *by_number

  alerts:
    files: afimilk/SuspectedClinicalMastitis_*.json
    chain:
      - use: afimilk
        with: {mass_unit: kg}
      - use: validate
        keep: true
        with: {fieldsMatch: subset, minRows: 0, fields: [*cow, *date]}
      - use: tidy
        with: {drop: [registration]}
      - use: check
        with: {rules: [{column: dim, min: 0, max: 1500}]}
    metadata:
      identification: {title: Mastitis alerts, description: Cows whose milk suggests mastitis}
      provider: *afimilk
      structure:
        cow: *number
        conductivity_deviation_s1_pct: {description: Conductivity against her own average, unit: "%", example: 26}
      quality: {faults: An alert is no diagnosis}
      technical: {format: JSON, arrives: When someone saves the report}
      integration: *by_number

  # ---- Lely: the robot, which milks pen 3

  visits:
    files: lely/visits_{cow}.xlsx         # the cow is only in the file's name
    chain:
      - use: tabular
        with:
          header_row: 2
          group_row: true                 # Milk Time above LF makes Milk Time LF
          nulls: ["-"]
          types: {Interval: text, Milk Time LF: text, Milk Time RF: text, Milk Time LR: text, Milk Time RR: text}
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          fields:
            - {name: Date Time, type: datetime, constraints: {required: true}}
            - {name: Interval, constraints: {pattern: "[0-9]+:[0-5][0-9]"}}
            - {name: Milk Yield, type: number}
      - use: tidy
        with:
          time_zone: &farm_zone America/Indiana/Indianapolis
          columns:
            time: {from: Date Time, type: instant}
            date: {from: Date Time, type: date}
            interval_s: {from: Interval, type: duration, format: "h:mm"}
            milk_kg: {from: Milk Yield, unit: kg}
            milk_time_lf_s: {from: Milk Time LF, type: duration, format: "mm:ss"}
            milk_time_rf_s: {from: Milk Time RF, type: duration, format: "mm:ss"}
            milk_time_lr_s: {from: Milk Time LR, type: duration, format: "mm:ss"}
            milk_time_rr_s: {from: Milk Time RR, type: duration, format: "mm:ss"}
      - use: check
        with: {rules: [*one_milking, {column: interval_s, min: 60, action: reject}]}
    key: [cow, time]
    expect_every: 36h
    metadata:
      identification: {title: Robot visits, description: "Each milking, with the time and conductivity of each quarter"}
      provider: &lely {system: Lely, origin: "Synthetic, in a layout that no vendor's file has confirmed"}
      structure:
        milk_kg: *milking
        interval_s: {description: Time since her last milking, unit: s, example: 32400}
        conductivity_lf: {description: Conductivity of the left front quarter's milk, example: 68}
      quality: {faults: "Times are the barn's, so one hour comes twice each autumn. A dry quarter is a dash"}
      technical: {format: xlsx with two header rows, arrives: "Nightly, over the cow's last workbook"}
      integration: *by_number

  qwes:
    files: lely/qwes_*.csv
    chain:
      - use: tabular
        with: {separator: ";", decimal: ",", date_order: dmy, header_row: 3, total_row: true}
      - use: validate
        keep: true
        with:
          fields:
            - {name: Cow Number, constraints: {required: true, pattern: "[0-9]+"}}
            - *date
            - {name: Activity, type: number}
            - {name: Rumination Minutes, type: number}
      - use: tidy
        with:
          missing: [0]
          columns:
            cow: {from: Cow Number, type: id}
            activity: {type: number}
            rumination_min: {from: Rumination Minutes, unit: min}
      - use: check
        with: {rules: [{column: rumination_min, min: 0, max: 1440, action: reject}]}
    key: [cow, date]
    expect_every: 8d
    metadata:
      identification: {title: Qwes collars, description: "Each robot cow's activity and rumination, by day"}
      provider: *lely
      structure:
        activity: {description: "The collar's own index, which is not in steps", example: 38.5}
        rumination_min: {description: Time ruminating, unit: min, example: 510}
      quality: {faults: A collar that was not read gives zeros}
      technical: {format: "CSV with semicolons, decimal commas, a title, and AVG and SUM rows", arrives: Weekly}
      integration: *by_number

  # ---- PCDart: the monthly milk test

  pcdart:
    files: pcdart/005_{test_date}.csv
    chain:
      - use: tabular
        with: {date_order: mdy, nulls: ["."], types: {AgeYRMO_Ref: text, BarnName: text, DHIID: text}}
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          fields:
            - {name: BarnName, constraints: {required: true}}
            - {name: DHIID}
            - {name: Milk, type: number}
            - {name: Fat%, type: number}
            - {name: Pro%, type: number}
      - use: tidy
        with:
          missing: [0]
          columns:
            cow: {from: BarnName, type: id}
            tag: {from: DHIID, type: id, invalid: missing}
            milk_kg: {from: Milk, unit: lb, to: kg}
            fat_pct: {from: Fat%, unit: "%"}
            protein_pct: {from: Pro%, unit: "%"}
      - use: check
        with: {rules: [{column: fat_pct, min: 1.5, max: 9}, {column: protein_pct, min: 1, max: 7}]}
    key: [cow, test_date]
    metadata:
      identification: {title: Test day, description: Each cow's yield and milk solids on the day of the herd test}
      provider: {<<: *lely, system: PCDart}
      structure:
        tag: *tag
        milk_kg: {description: Milk in 24 hours, unit: kg, example: 36.2}
        fat_pct: {description: Butterfat, unit: "%", example: 3.9}
      quality: {faults: A lost sample is a zero or a full stop}
      technical: {format: "CSV in pounds, dated by its name", arrives: Monthly}
      integration: {joins: "By farm number, tag and date"}

  # ---- TMR Tracker: what the mixer wagon loaded for each pen

  tmr:
    files: tmr/loads_*.csv
    chain:
      - use: tabular
        with: {date_order: mdy, decimal: ".", nulls: ["--"]}
      - use: validate
        keep: true
        with:
          fields:
            - {name: feeding_date, type: date}
            - {name: recipe_display_name}
            - {name: ingredient_name}
            - {name: pen_name, constraints: {pattern: "Pen [0-9]+"}}
            - {name: dry_call_weight, type: number}
            - {name: dry_actual_weight, type: number}
          primaryKey: [feeding_date, pen_name, ingredient_name]
      - use: tidy
        with:
          columns:
            date: {from: feeding_date}
            recipe: {from: recipe_display_name}
            ingredient: {from: ingredient_name}
            called_kg: {from: dry_call_weight, unit: lb, to: kg}
            loaded_kg: {from: dry_actual_weight, unit: lb, to: kg}
      - use: check
        with: {rules: [{column: loaded_kg, min: 0, max: 1000, action: reject}]}
    key: [date, pen_name, ingredient]
    expect_every: 8d
    metadata:
      identification: {title: Rations, description: Each ingredient loaded for each pen}
      provider: {<<: *lely, system: TMR Tracker}
      structure:
        called_kg: {description: Dry matter that the recipe called for, unit: kg, example: 139.7}
        loaded_kg: {description: Dry matter that was loaded, unit: kg, example: 141.1}
      quality: {faults: "It is what was offered, and not what was eaten. No weight is two dashes"}
      technical: {format: CSV in pounds, arrives: Weekly}
      integration: {joins: By pen and date. It names no animal}

  # ---- The calf feeder

  calves:
    files: calves/feeder_*.csv
    chain:
      - use: tabular
        with: {date_order: dmy, types: {farm_animal_id: text, transmitter_number: text}}
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          fields:
            - {name: farm_animal_id, constraints: {required: true}}
            - {name: transmitter_number, constraints: {required: true, pattern: "[0-9]{6}"}}
            - {name: event_date, type: date, constraints: {required: true}}
            - {name: initial_date, type: date}
            - {name: total_milk_historic, type: number}
            - {name: speed_absolute, type: number}
      - use: tidy
        with:
          columns:
            calf: {from: farm_animal_id, type: id}
            date: {from: event_date}
            first_fed: {from: initial_date}
            milk_l: {from: total_milk_historic, unit: L}
            speed_ml_min: {from: speed_absolute, unit: mL/min, missing: [0]}
          drop_duplicates: {by: [calf, date], keep: last}
      - use: check
        with: {rules: [{column: milk_l, min: 0, max: 25, action: reject}]}
    key: [calf, date]
    expect_every: 8d
    metadata:
      identification: {title: Calf feeder, description: "What each calf drank, by day"}
      provider: {<<: *lely, system: Förster-Technik}
      structure:
        transmitter_number: {description: The last digits of the ear tag, example: "123456"}
        milk_l: {description: Milk drunk in the day, unit: L, example: 7.2}
      quality: {faults: "Rows repeat, intakes can be negative, and speeds can be zero"}
      technical: {format: CSV, arrives: Weekly}
      integration: {joins: "By farm number, the tag's last digits, and a first feeding near her birth"}

  # ---- Genetics

  genotypes:
    files: genetics/*_FinalReport.txt
    chain:
      - use: illumina
      - use: validate
        keep: true
        with:
          fieldsMatch: subset
          fields:
            - {name: sample, constraints: {required: true}}
            - {name: snp, constraints: {required: true}}
            - {name: b_dosage, type: integer}
      - use: tidy
        with: {columns: {sample: {type: id}}}
      - use: check
        with: {rules: [{column: b_dosage, max_missing: 0.1, action: stop}]}
    key: [sample, snp]
    metadata:
      identification: {title: Genotypes, description: Each sample's alleles at each SNP}
      provider: {system: Illumina GenomeStudio, origin: Synthetic}
      structure:
        sample: {<<: *tag, description: "What was written on the tube: a tag or a farm number"}
        b_dosage: {description: Copies of the B allele, example: 1}
      quality: {faults: A no-call is missing}
      technical: {format: "FinalReport, in the long form", arrives: With each batch of samples}
      integration: {joins: "By tag, or by a farm number that only one animal has had"}

  zoetis:
    files: genetics/zoetis_*.csv
    chain:
      - use: tabular
        with: {date_order: mdy, types: {Animal ID: text, Official ID: text}}
      - use: validate
        keep: true
        with:
          fieldsMatch: subset             # the traits differ by report
          fields:
            - {name: Animal ID, constraints: {required: true}}
            - {name: Official ID}
            - {name: Birth Date, type: date, constraints: {required: true}}
      - use: tidy
        with:
          columns:
            cow: {from: Animal ID, type: id}
            tag: {from: Official ID, type: id, invalid: missing}    # such as 8.40003E+14
            net_merit_usd: {from: NM$, type: number}
            milk_pta_kg: {from: MILK, unit: lb, to: kg}
      - use: check
        with: {rules: [{column: sex, allowed: [F, M], action: reject}]}
    key: [cow, birth_date]
    metadata:
      identification: {title: Genomic evaluations, description: Each tested animal's predicted traits}
      provider: {<<: *lely, system: Zoetis}
      structure:
        tag: *tag
        milk_pta_kg: {description: "A genetic value for milk, which may be negative, and is no yield", unit: kg, example: 180}
      quality: {faults: A spreadsheet may have rounded a tag beyond repair}
      technical: {format: CSV, arrives: With each batch of samples}
      integration: {joins: "By farm number, birth date and tag"}

  # ---- Weather: an archive of files, and from then on Synoptic's API

  weather:
    files: weather/*.csv
    http:
      url: https://api.synopticdata.com/v2/stations/timeseries
      query: {stid: KLAF, token: "${SYNOPTIC_TOKEN}", start: "{start}", end: "{end}"}
      time_format: "%Y%m%d%H%M"
      since: 2025-11-11
      window: 30d
      overlap: 6h                         # for readings that come late
      optional: true                      # skipped while SYNOPTIC_TOKEN is unset
    chain:
      - use: synoptic
      - use: validate
        on: ""                            # the unnamed table; `readings` passes by
        keep: true
        with:
          fieldsMatch: subset
          minRows: 0
          fields: [{name: air_temp_c, type: number}, {name: relative_humidity_pct, type: number}]
      - use: tidy
        on: ""
        with:
          time_zone: *farm_zone
          columns: {time: {}, date: {from: time, type: date}}
      - use: check
        on: ""
        with:
          rules:
            - {column: air_temp_c, min: -45, max: 50, action: reject}
            - {column: relative_humidity_pct, min: 0, max: 100, action: reject}
          fill:
            - {column: air_temp_c, method: linear, by: [station], order: time, max_gap: 3}
    expect_every: 36h
    metadata:
      identification: {title: Weather, description: "Temperature, humidity and wind near the farm"}
      provider: {system: Synoptic Data, origin: The station SYNTH is synthetic}
      structure:
        date: {description: The day by the farm's clock, example: 2025-10-17}
        air_temp_c: {description: Air temperature, unit: "°C", example: 21.5}
        air_temp_c_filled: {description: Whether the temperature was interpolated, example: false}
      quality: {faults: Readings come late or not at all. A gap of up to three temperatures is filled}
      technical: {format: CSV or JSON in UTC, arrives: On each run}
      integration: {joins: By date}

tables:
  # A farm number alone names no animal, but with a birth date it does.
  animals:
    sql: |
      WITH listed AS (
        SELECT cow, birth_date, min(entry_date) AS entry_date,
               last_value(tag ORDER BY date) FILTER (WHERE tag IS NOT NULL) AS tag
        FROM herd_cows GROUP BY cow, birth_date
      ), gone AS (
        SELECT cow, birth_date, max(date) AS exit_date
        FROM dairycomp_events WHERE event IN ('SOLD', 'DIED') GROUP BY cow, birth_date
      )
      SELECT concat(cow, '/', birth_date) AS animal, cow AS number, birth_date, tag, entry_date, exit_date
      FROM listed LEFT JOIN gone USING (cow, birth_date)
      ORDER BY animal

  # An animal is a candidate for a record if all that the record says fits her. The record is
  # linked only if there is exactly one.
  links:
    sql: |
      WITH known_as AS (
        SELECT number AS id, * FROM animals UNION ALL SELECT tag AS id, * FROM animals
      )
      SELECT r.system, r.id, r.date, r.birth_date,
             CASE count(DISTINCT a.animal) WHEN 1 THEN min(a.animal) END AS animal,
             CASE count(DISTINCT a.animal) WHEN 0 THEN 'unmatched' WHEN 1 THEN 'matched' ELSE 'ambiguous' END AS status,
             string_agg(DISTINCT a.animal, ' ' ORDER BY a.animal) AS candidates
      FROM records r
      LEFT JOIN known_as a ON a.id = r.id
        AND (r.date IS NULL OR r.date BETWEEN a.entry_date AND coalesce(a.exit_date, r.date))
        AND (r.birth_date IS NULL OR r.birth_date = a.birth_date)
        AND (r.tag_end IS NULL OR a.tag IS NULL OR ends_with(a.tag, r.tag_end))
        AND (r.first_fed IS NULL OR r.first_fed BETWEEN a.birth_date - INTERVAL '1 day' AND a.birth_date + INTERVAL '9 days')
      GROUP BY r.system, r.id, r.date, r.birth_date
      ORDER BY r.system, r.id, r.date, r.birth_date

  # For someone to settle. None of these records is in cow_day.
  unlinked:
    sql: |
      SELECT system, id, status, candidates, count(date) AS days, min(date) AS first_date, max(date) AS last_date
      FROM links WHERE status != 'matched'
      GROUP BY system, id, status, candidates
      ORDER BY system, id, status, candidates

  # One row for each animal and each day that she was in the herd. Every table that is joined has
  # at most one row for what it is joined by.
  cow_day:
    sql: |
      WITH present AS (
        SELECT a.animal, a.number, d.date, s.pen, s.lactation,
               CAST(d.date AS INT) - CAST(s.fresh_date AS INT) AS dim,
               count(*) OVER (PARTITION BY s.pen, d.date) AS head
        FROM animals a
        JOIN (SELECT DISTINCT date FROM links) d ON d.date BETWEEN a.entry_date AND coalesce(a.exit_date, d.date)
        LEFT JOIN standing s ON s.animal = a.animal AND d.date >= s.since AND (s.until IS NULL OR d.date < s.until)
      ), linked AS (
        SELECT animal, date,
               min(id) FILTER (WHERE system = 'afimilk') AS afimilk,
               min(id) FILTER (WHERE system = 'lely') AS lely,
               min(id) FILTER (WHERE system = 'pcdart') AS pcdart,
               min(id) FILTER (WHERE system = 'feeder') AS feeder
        FROM links GROUP BY animal, date
      )
      SELECT p.animal, p.number, p.date, p.pen, p.lactation, p.dim,
             coalesce(m.milk_kg, v.milk_kg) AS milk_kg,
             m.milked_kg AS parlour_kg, v.milked_kg AS robot_kg, v.visits,
             t.fat_pct, t.protein_pct, c.milk_l AS calf_milk_l,
             s.activity_steps_h, s.rest_min, s.weight_kg, q.activity AS collar_activity, q.rumination_min,
             e.events, al.cow IS NOT NULL AS mastitis_alert,
             r.recipe, r.dry_matter_kg / p.head AS dry_matter_kg,
             w.air_temp_c, w.thi_mean, w.thi_max
      FROM present p
      LEFT JOIN linked l ON l.animal = p.animal AND l.date = p.date
      LEFT JOIN parlour_days m ON m.cow = l.afimilk AND m.date = p.date
      LEFT JOIN sensors_daily s ON s.cow = l.afimilk AND s.date = p.date
      LEFT JOIN alerts_suspected_clinical_mastitis al ON al.cow = l.afimilk AND al.date = p.date
      LEFT JOIN robot_days v ON v.cow = l.lely AND v.date = p.date
      LEFT JOIN qwes q ON q.cow = l.lely AND q.date = p.date
      LEFT JOIN pcdart t ON t.cow = l.pcdart AND CAST(t.test_date AS DATE) = p.date
      LEFT JOIN calves c ON c.calf = l.feeder AND c.date = p.date
      LEFT JOIN event_days e ON e.animal = p.animal AND e.date = p.date
      LEFT JOIN ration_days r ON r.pen = p.pen AND r.date = p.date
      LEFT JOIN weather_days w ON w.date = p.date
      ORDER BY p.animal, p.date

  # The study: how far each cow's yields stray from her own lactation curve.
  resilience:
    sql: SELECT animal, number, lactation, dim, milk_kg FROM cow_day WHERE lactation > 0 ORDER BY animal, lactation, dim
    chain:
      - use: resilience
        with: {by: [animal, number, lactation], day: dim, yield: milk_kg, daily: true}

views:
  # What each system says of an animal. `id` is a farm number or a tag, and `date` is a day on
  # which she was in the herd.
  records: |
    SELECT 'dairycomp' AS system, cow AS id, date, birth_date, NULL AS tag_end, NULL AS first_fed FROM dairycomp_events
    UNION SELECT 'afimilk',  cow,    date, NULL,       NULL, NULL FROM parlour_day_milk
    UNION SELECT 'afimilk',  cow,    date, NULL,       NULL, NULL FROM sensors_daily
    UNION SELECT 'afimilk',  cow,    date, NULL,       NULL, NULL FROM alerts_suspected_clinical_mastitis
    UNION SELECT 'lely',     cow,    date, NULL,       NULL, NULL FROM visits
    UNION SELECT 'lely',     cow,    date, NULL,       NULL, NULL FROM qwes
    UNION SELECT 'illumina', sample, NULL, NULL,       NULL, NULL FROM genotypes
    UNION SELECT 'zoetis',   cow,    NULL, birth_date, tag,  NULL FROM zoetis
    UNION SELECT 'pcdart',   cow,    CAST(test_date AS DATE), NULL, tag, NULL FROM pcdart
    UNION SELECT 'feeder',   calf,   date, NULL, transmitter_number, first_fed FROM calves

  # Her pen and lactation, from each list or event until the next.
  standing: |
    SELECT animal, pen, lactation, fresh_date, date AS since,
           lead(date) OVER (PARTITION BY animal ORDER BY date, event NULLS LAST) AS until
    FROM (
      SELECT cow, birth_date, date, event, pen, lactation, fresh_date FROM dairycomp_events
      UNION ALL SELECT cow, birth_date, date, NULL, pen, lactation, fresh_date FROM herd_cows
    ) seen
    JOIN animals a ON a.number = seen.cow AND a.birth_date = seen.birth_date

  # A day that lacks a session has no yield.
  parlour_days: |
    SELECT cow, date, sum(milk_kg) AS milked_kg, CASE count(milk_kg) WHEN 3 THEN sum(milk_kg) END AS milk_kg
    FROM parlour_day_milk GROUP BY cow, date

  # Two visits fall on one day and three on the next, so their sum would make every robot cow look
  # unsteady. The yield is her milk over the time that she took to make it, for 24 hours.
  robot_days: |
    SELECT cow, date, count(*) AS visits, sum(milk_kg) AS milked_kg,
           86400 * sum(milk_kg) / sum(interval_s) AS milk_kg
    FROM visits WHERE milk_kg IS NOT NULL AND interval_s IS NOT NULL GROUP BY cow, date

  event_days: |
    SELECT l.animal, e.date, string_agg(e.event, ' ' ORDER BY e.event) AS events
    FROM dairycomp_events e
    JOIN links l ON l.system = 'dairycomp' AND l.id = e.cow AND l.date = e.date AND l.birth_date = e.birth_date
    GROUP BY l.animal, e.date

  # A day that lacks the weight of one of its recipe's ingredients has no total.
  ration_days: |
    SELECT replace(pen_name, 'Pen ', '') AS pen, date, min(recipe) AS recipe,
           CASE count(loaded_kg) WHEN max(ingredients) THEN sum(loaded_kg) END AS dry_matter_kg
    FROM tmr JOIN (SELECT recipe, count(DISTINCT ingredient) AS ingredients FROM tmr GROUP BY recipe) r USING (recipe)
    GROUP BY pen_name, date

  # The temperature-humidity index of each reading, over the farm's day.
  weather_days: |
    SELECT date, count(*) AS readings, avg(air_temp_c) AS air_temp_c, avg(thi) AS thi_mean, max(thi) AS thi_max
    FROM (
      SELECT date, air_temp_c,
             (1.8 * air_temp_c + 32) - (0.55 - 0.0055 * relative_humidity_pct) * (1.8 * air_temp_c - 26) AS thi
      FROM weather
    ) GROUP BY date

  genetics: |
    WITH called AS (
      SELECT l.animal, count(b_dosage) AS snps_called
      FROM genotypes g JOIN links l ON l.system = 'illumina' AND l.id = g.sample GROUP BY l.animal
    ), evaluated AS (
      SELECT l.animal, net_merit_usd, milk_pta_kg
      FROM zoetis z JOIN links l ON l.system = 'zoetis' AND l.id = z.cow AND l.birth_date = z.birth_date
    )
    SELECT a.animal, snps_called, net_merit_usd, milk_pta_kg
    FROM animals a LEFT JOIN called c ON c.animal = a.animal LEFT JOIN evaluated e ON e.animal = a.animal
    WHERE c.animal IS NOT NULL OR e.animal IS NOT NULL

# Who is told of a stopped input or a silent source. Each is skipped while its variables are unset.
notify:
  - webhook: "${DAIRY_WEBHOOK}"
    optional: true
  - mail:
      server: "${SMTP_SERVER}"
      user: "${SMTP_USER}"
      password: "${SMTP_PASSWORD}"
      from: fieldlake@example.org
      to: [data-manager@example.org]
    report_every: 7d                      # also mails the report
    optional: true
