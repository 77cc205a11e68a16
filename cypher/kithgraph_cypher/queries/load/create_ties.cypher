// Create ties between nodes that still have their keys.
// Names: type. Parameters: source_key, target_key; sources, source_keys, targets, target_keys and rows, in parallel.
// Columns: done.
UNWIND range(0, size($sources) - 1) AS i
MATCH (a)
WHERE elementId(a) = $sources[i] AND a[$source_key] = $source_keys[i]
MATCH (b)
WHERE elementId(b) = $targets[i] AND b[$target_key] = $target_keys[i]
CREATE (a)-[r:`<type>`]->(b)
SET r = $rows[i]
RETURN count(*) AS done
