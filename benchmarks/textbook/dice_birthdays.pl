% Two of six people were born on the same day of the week.
1/7::born(P, mon); 1/7::born(P, tue); 1/7::born(P, wed); 1/7::born(P, thu); 1/7::born(P, fri);
    1/7::born(P, sat); 1/7::born(P, sun) :- between(1, 6, P).
shared :- born(P, D), born(Q, D), P < Q.
query(shared).
