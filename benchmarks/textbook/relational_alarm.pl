% Twenty neighbours may hear an alarm, and twelve of them call.
0.01::burglary. 0.02::earthquake.
0.95::alarm :- burglary.
0.3::alarm :- earthquake.
0.7::calls(N) :- between(1, 20, N), alarm.
0.05::calls(N) :- between(1, 20, N).
evidence(calls(N)) :- between(1, 12, N).
evidence(calls(N), false) :- between(13, 20, N).
query(burglary). query(earthquake).
