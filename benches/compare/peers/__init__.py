"""The scenes as other programs run them, a module for each program."""
