% Pearl's burglar alarm, with made-up numbers: both neighbours call. Was it a burglary?

0.1::burglary.
0.2::earthquake.

0.9::alarm :- burglary.
0.3::alarm :- earthquake.

neighbour(john).
neighbour(mary).

0.8::calls(N) :- neighbour(N), alarm.
0.1::calls(N) :- neighbour(N), \+alarm.

evidence(calls(john), true).
evidence(calls(mary), true).

query(burglary).
query(earthquake).
