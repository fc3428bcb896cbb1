% The host opens a door with no prize behind it, and the guest has picked the first.
1/3::prize(1); 1/3::prize(2); 1/3::prize(3).
0.5::opens(2); 0.5::opens(3) :- prize(1).
opens(2) :- prize(3).
opens(3) :- prize(2).
evidence(opens(3)).
query(prize(_)).
