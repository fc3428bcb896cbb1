% Whom to vaccinate in a town of 20,000, with made-up rates and prices.
% Anyone may meet anyone, so grounding would take 400 million coins; the people are counted instead.

% group(Name, First, Last, Carrying, Harm, Price)
group(children,     1,  4000, 0.03,  1, 1).
group(adults,    4001, 16000, 0.02,  2, 1).
group(seniors,  16001, 20000, 0.01, 10, 2).

% The chance that a carrier of one group passes it to a given member of another.
contact(children, children, 0.0060).
contact(children, adults,   0.0012).
contact(children, seniors,  0.0008).
contact(adults,   children, 0.0012).
contact(adults,   adults,   0.0018).
contact(adults,   seniors,  0.0006).
contact(seniors,  children, 0.0008).
contact(seniors,  adults,   0.0006).
contact(seniors,  seniors,  0.0020).

in(P, G) :- group(G, First, Last, _, _, _), between(First, Last, P).

?::vaccinate(P) :- in(P, _).
0.85::immune(P) :- vaccinate(P).

Carrying::carrier(P) :- in(P, G), group(G, _, _, Carrying, _, _), \+immune(P).
Chance::passes(P, Q) :- in(P, G), in(Q, H), contact(G, H, Chance), P \= Q.
catches(Q) :- carrier(P), passes(P, Q), \+immune(Q).

% What can be spent, and a promise to the schools: at most 400 children are expected to catch it.
{ vaccinate(P) => Price :- in(P, G), group(G, _, _, _, _, Price). } 8000.
{ catches(P) :- in(P, children). } 400.

#minimize { catches(P) => Harm :- in(P, G), group(G, _, _, _, Harm, _). }.
