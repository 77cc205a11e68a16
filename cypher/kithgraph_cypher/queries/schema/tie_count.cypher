// How many relationships have a type, from the count store.
// Columns: ties
MATCH ()-[r:`<type>`]->()
RETURN count(r) AS ties
