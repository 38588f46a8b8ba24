//! Estimates roll, pitch and yaw from inertial sensors, by VQF.
