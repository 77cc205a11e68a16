// Set the properties given on ties that still join the same nodes. A null removes a property.
// They are found from their ends: by id alone, a plan that is made on an empty database scans every tie.
// Names: type. Parameters: elements, sources, targets and rows, in parallel.
// Columns: done.
UNWIND range(0, size($elements) - 1) AS i
MATCH (a)
WHERE elementId(a) = $sources[i]
MATCH (b)
WHERE elementId(b) = $targets[i]
WITH i, a, b
MATCH (a)-[r:`<type>`]->(b)
WITH i, r
WHERE elementId(r) = $elements[i]
SET r += $rows[i]
RETURN count(*) AS done
