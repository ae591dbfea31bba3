"""What `./dev` runs. Standard library only, so that a bare Python 3.9 can start it."""
