// The combinations of labels on the nodes that have one label.
// Columns: labels
MATCH (n:`<label>`)
RETURN DISTINCT labels(n) AS labels
