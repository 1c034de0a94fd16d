//! Describes what a shell script does.
