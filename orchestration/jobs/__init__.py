"""The jobs, one to a file. Each is a Python function, and the command line calls the same one."""
