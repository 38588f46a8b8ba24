//! Kistler force-plate voltages to forces, moments and centre of pressure.
