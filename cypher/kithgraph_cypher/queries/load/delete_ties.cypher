// Delete ties that still join the same nodes.
// They are found from their ends: by id alone, a plan that is made on an empty database scans every tie.
// Names: type. Parameters: elements, sources and targets, in parallel.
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
DELETE r
RETURN count(*) AS done
