// How many nodes have a label, from the count store.
// Columns: nodes
MATCH (n:`<label>`)
RETURN count(n) AS nodes
