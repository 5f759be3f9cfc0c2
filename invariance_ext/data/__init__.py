"""Files, frames and summary statistics to a checked sample."""
