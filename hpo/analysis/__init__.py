"""What trials and test rows show: effects, intervals and rates."""
