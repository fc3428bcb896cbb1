"""ProbLog's engine, for the whole language, with its faults worked round."""
