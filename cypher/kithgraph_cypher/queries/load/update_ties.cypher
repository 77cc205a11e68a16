// Set the properties given on ties that still join the same nodes. A null removes a property.
// Parameters: type; elements, sources, targets and rows, in parallel.
// Columns: done.
UNWIND range(0, size($elements) - 1) AS i
MATCH (a)-[r]->(b)
WHERE elementId(r) = $elements[i] AND [elementId(a), type(r), elementId(b)] = [$sources[i], $type, $targets[i]]
SET r += $rows[i]
RETURN count(*) AS done
