// How many relationships of a type enter nodes with a label, from the count store.
// Columns: ties
MATCH ()-[r:`<type>`]->(:`<label>`)
RETURN count(r) AS ties
