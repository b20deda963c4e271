"""What the steps do between reading a data directory and writing their outputs."""
