% A casino switches between a fair die and a loaded one.
0.5::uses(0, fair); 0.5::uses(0, loaded).
0.95::uses(T, fair); 0.05::uses(T, loaded) :- T > 0, S is T - 1, uses(S, fair).
0.1::uses(T, fair); 0.9::uses(T, loaded) :- T > 0, S is T - 1, uses(S, loaded).
1/6::roll(T, 1); 1/6::roll(T, 2); 1/6::roll(T, 3); 1/6::roll(T, 4); 1/6::roll(T, 5);
    1/6::roll(T, 6) :- uses(T, fair).
0.1::roll(T, 1); 0.1::roll(T, 2); 0.1::roll(T, 3); 0.1::roll(T, 4); 0.1::roll(T, 5);
    0.5::roll(T, 6) :- uses(T, loaded).
evidence(roll(T, V)) :- between(1, 20, T), V is min(6, 1 + (T * T) mod 9).
query(uses(T, loaded)) :- between(1, 20, T).
