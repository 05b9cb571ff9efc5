"""Reading recordings, and the dataset format."""
