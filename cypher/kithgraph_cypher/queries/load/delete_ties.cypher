// Delete ties that still join the same nodes.
// Parameters: type; elements, sources and targets, in parallel.
// Columns: done.
UNWIND range(0, size($elements) - 1) AS i
MATCH (a)-[r]->(b)
WHERE elementId(r) = $elements[i] AND [elementId(a), type(r), elementId(b)] = [$sources[i], $type, $targets[i]]
DELETE r
RETURN count(*) AS done
