"""Jobs run in a worker process, the only way to stop a C library or to survive its crash.

This file imports nothing, so that the command line can start a worker before it loads NumPy.
"""
