"""Packaging: the program, its libraries and their notices as a wheel that needs only glibc."""
