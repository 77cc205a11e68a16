// Create ties between nodes that still have their keys.
// Names: type. Parameters: source_key, target_key; sources, source_keys, targets, target_keys and rows, in parallel.
// Columns: done.
UNWIND range(0, size($sources) - 1) AS i
MATCH (a)
WHERE elementId(a) = $sources[i] AND $source_keys[i] IN [a[$source_key], toStringOrNull(a[$source_key])]
MATCH (b)
WHERE elementId(b) = $targets[i] AND $target_keys[i] IN [b[$target_key], toStringOrNull(b[$target_key])]
CREATE (a)-[r:`<type>`]->(b)
SET r = $rows[i]
RETURN count(*) AS done
