# yaml-language-server: $schema=../../docs/fieldlake.schema.json
# The turkey gait study of Schokker et al. (2020). The files in data/ are synthetic.

data: data

sources:
  plate:
    files: forceplate/{folder}/*.tdms
    chain:
      - use: tdms
      - use: force-plate
        with:                     # the study's Kistler plate and amplifier
          sensitivity_x: 7.633    # pC/N
          sensitivity_y: 7.592
          sensitivity_z: 3.865
          range_xy: 5000          # pC
          range_z: 5000
          sensor_x: 120           # mm
          sensor_y: 200
          depth: 45
      - use: features
        on: forces
        keep: true                # plate_forces is stored too
        with:
          summaries:
            peak_force: {max: fz}
            time_on_plate: {span_above: fz, threshold: 100}
            started: {first: time}

  imu:
    files: accelerometer/{log}.mtb
    chain:
      - use: mtb
      - use: orientation
      - use: features
        keep: true                # and imu_orientation
        with:
          by: [sensor]
          summaries:
            # As in the study, a jump across ±180° counts.
            roll_sign_changes: {sign_changes: roll, wraps: true}

  camera:
    files: camera/{bird}.bag
    optional: true                # only some birds were filmed
    chain:
      - use: rosbag
      - use: depth-stats
        on: depth
        keep: true                # the frames are camera_depth_before_depth_stats
        with: {region: {left: 0.25, right: 0.75}, far: 1.4}

  birds:
    files: "*IDmatch*.csv"
    chain:
      - use: tabular
        with:
          types: {wingband: text, fpfolders: text, imufiles: text}

tables:
  # The ID sheet names each bird's folder and log. A bird that lacks one keeps its row, with gaps.
  gait_features:
    sql: |
      SELECT b.wingband AS bird, p.peak_force, p.time_on_plate, i.steps, b.score
      FROM birds b
      LEFT JOIN plate_features p ON p.folder = b.fpfolders
      LEFT JOIN (SELECT log, min(roll_sign_changes) AS steps FROM imu_features GROUP BY log) i
        ON i.log = b.imufiles
      ORDER BY bird

  # The camera's frames, drawn for the eye.
  pictures:
    sql: SELECT bird, frame_number, width, height, encoding, depth_unit, data FROM camera_depth_before_depth_stats
    chain:
      - use: png-frames
        with: {colour: {near: 0.8, far: 1.6}}

  # The same links with no sheet, from when each recording started. A pair is matched only if
  # each is the other's one candidate.
  time_links:
    sql: |
      WITH pairs AS (
        SELECT a.source, a.recording, a.started, b.recording AS candidate,
               date_part('epoch', b.started - a.started) AS seconds_later,
               count(b.recording) OVER (PARTITION BY a.source, a.recording) AS own_choices,
               count(*) OVER (PARTITION BY b.source, b.recording) AS its_choices
        FROM recordings a
        LEFT JOIN recordings b
          ON b.source != a.source
          AND abs(date_part('epoch', b.started - a.started)) <= a.tolerance_s + b.tolerance_s
      )
      SELECT source, recording, started, candidate, seconds_later,
             CASE WHEN own_choices = 0 THEN 'unmatched'
                  WHEN own_choices = 1 AND its_choices = 1 THEN 'matched'
                  ELSE 'ambiguous' END AS status
      FROM pairs
      ORDER BY started, source, recording, candidate

views:
  # What to add to each source's clock to get UTC, and how far off it may still be. The plate keeps
  # UTC. The IMUs keep the barn's local time, and are started by hand.
  clocks: |
    SELECT * FROM (VALUES
      ('plate', INTERVAL '0 hours', 5),
      ('imu',   INTERVAL '4 hours', 55)
    ) AS clocks (source, to_utc, tolerance_s)

  recordings: |
    SELECT source, recording, started + to_utc AS started, tolerance_s
    FROM (
      SELECT 'plate' AS source, folder AS recording, CAST(started AS TIMESTAMP) AS started FROM plate_features
      UNION ALL
      SELECT 'imu', log, min(start_time) FROM imu_sensors GROUP BY log
    ) starts
    JOIN clocks USING (source)

  unlinked: SELECT * FROM time_links WHERE status != 'matched'

  # The paper's two classes: score 1, and anything higher.
  scored_birds: SELECT *, score = 1 AS keep FROM gait_features

models:
  gait:
    use: rf-classifier
    train: scored_birds
    with:
      label: keep
      positive: true
      group: bird                 # a bird recorded twice stays within one fold
      features: [peak_force, time_on_plate, steps]
      trees: [3, 10, 25, 40]
      seeds: [1, 2, 3, 4, 5]
      folds: 5
      max_depth: 5                # these two are Spark's defaults, which the paper used
      max_features: 2
