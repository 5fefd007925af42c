"""Reading and writing: images, eye positions, tables and score files."""
