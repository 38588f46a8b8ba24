//! Writes ROS bags.
