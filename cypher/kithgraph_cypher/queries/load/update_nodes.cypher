// Set the properties given on nodes that still have their key. A null removes a property.
// Parameters: label, key; elements, keys and rows, in parallel.
// Columns: done.
UNWIND range(0, size($elements) - 1) AS i
MATCH (n)
WHERE elementId(n) = $elements[i] AND $keys[i] IN [n[$key], toStringOrNull(n[$key])] AND $label IN labels(n)
SET n += $rows[i]
RETURN count(*) AS done
