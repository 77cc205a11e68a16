// How many relationships of a type leave nodes with a label, from the count store.
// Columns: ties
MATCH (:`<label>`)-[r:`<type>`]->()
RETURN count(r) AS ties
