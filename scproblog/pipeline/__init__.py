"""The route from a problem to its outcome: reductions, engines, and compiling as their service.

Callers import `requests` alone. All the rest runs in the worker.
"""
