"""Ground programs and the problems stated on them: the input of every later stage."""
