% Blood groups in a family of three generations.
founder(ann). founder(bob). founder(cid). founder(dot).
parents(eve, ann, bob). parents(fay, ann, bob). parents(gus, dot, cid). parents(hal, eve, gus).
parents(ivy, eve, gus).
side(m). side(f).
0.3::gene(P, S, a); 0.1::gene(P, S, b); 0.6::gene(P, S, o) :- founder(P), side(S).
0.5::from(P, S, m); 0.5::from(P, S, f) :- parents(P, _, _), side(S).
gene(P, m, G) :- parents(P, M, _), from(P, m, S), gene(M, S, G).
gene(P, f, G) :- parents(P, _, F), from(P, f, S), gene(F, S, G).
has(P, G) :- gene(P, _, G).
group(P, ab) :- has(P, a), has(P, b).
group(P, a) :- has(P, a), \+has(P, b).
group(P, b) :- has(P, b), \+has(P, a).
group(P, o) :- gene(P, m, o), gene(P, f, o).
evidence(group(hal, ab)). evidence(group(fay, o)). evidence(group(cid, a)).
query(group(ivy, _)). query(group(ann, _)).
