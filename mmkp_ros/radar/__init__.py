"""TI wire formats, chirp files, the serial link and time stamps."""
