"""What the end-to-end suites share: running the program, making its input, and reading what it wrote."""
