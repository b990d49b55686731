"""Files and data frames to columns of numbers, texts and dates."""
