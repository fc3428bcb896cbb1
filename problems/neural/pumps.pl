% Water reaches the town through the main pump, or through both boosters.
% How likely each pump is to be worn is not known: a neural network estimates it from sensors.
0.5::worn(main).  0.5::worn(east).  0.5::worn(west).
?::service(P) :- member(P, [main, east, west]).
:- use_module(library(lists)).

0.9::fails(P) :- worn(P), \+service(P).
supplied :- \+fails(main).
supplied :- \+fails(east), \+fails(west).
pressure :- \+fails(east), \+fails(main).

query(supplied).  query(pressure).
utility(supplied, 100).  utility(pressure, 20).
utility(service(P), -12) :- member(P, [main, east, west]).
