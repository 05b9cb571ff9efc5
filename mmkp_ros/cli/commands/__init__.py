"""One command a file. Each exposes `command`, and keeps heavy imports inside it."""
