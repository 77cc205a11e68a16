// Create a node for each map of properties.
// Names: label. Parameters: rows.
// Columns: elements, each [position in rows, element id].
UNWIND range(0, size($rows) - 1) AS i
CREATE (n:`<label>`)
SET n = $rows[i]
RETURN collect([i, elementId(n)]) AS elements
