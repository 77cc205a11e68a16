// The cells in which stored nodes differ from the rows given.
// Parameters: names; elements and rows, in parallel, each row in the order of names.
// Columns: cells, each [position in rows, position in names, the stored value].
UNWIND range(0, size($elements) - 1) AS i
MATCH (n)
WHERE elementId(n) = $elements[i]
UNWIND range(0, size($names) - 1) AS j
WITH i, j, n[$names[j]] AS stored, $rows[i][j] AS given
WHERE NOT coalesce(stored = given, stored IS NULL AND given IS NULL)
RETURN collect([i, j, stored]) AS cells
