// One of $parts shares of the nodes with a label, less those with certain other labels.
// Parameters: parts, part. Columns: ids
MATCH (n:`<label>`)
WHERE id(n) % $parts = $part AND NOT n:`<unless>`
RETURN collect(id(n)) AS ids
