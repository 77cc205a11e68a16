// One of $parts shares of the nodes with a label.
// Parameters: parts, part. Columns: ids
MATCH (n:`<label>`)
WHERE id(n) % $parts = $part
RETURN collect(id(n)) AS ids
