"""Reductions turn a problem into simpler ones, and map their answers back.

So an engine meets nothing but expectations: no risk and no worst case.
"""
