"""The benchmark of the live nodes."""
