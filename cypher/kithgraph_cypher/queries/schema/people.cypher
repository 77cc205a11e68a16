// How many nodes have any of the labels.
// Columns: people
MATCH (p:`<labels>`)
RETURN count(p) AS people
