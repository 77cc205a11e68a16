// Delete ties that still join the same nodes. One that is part of a history is kept as a former tie, which ends today.
// They are found from their ends: by id alone, a plan that is made on an empty database scans every tie.
// Names: type, former. Parameters: elements, sources and targets, in parallel.
// Columns: done.
UNWIND range(0, size($elements) - 1) AS i
MATCH (a)
WHERE elementId(a) = $sources[i]
MATCH (b)
WHERE elementId(b) = $targets[i]
WITH i, a, b
MATCH (a)-[r:`<type>`]->(b)
WITH i, a, r, b
WHERE elementId(r) = $elements[i]
CALL (a, r, b) {
  WITH * WHERE r.since IS NOT NULL AND EXISTS { (a)-[state:HAD_STATE]->() WHERE type(r) IN state.linked }
  CREATE (a)-[ended:`<former>`]->(b)
  SET ended = properties(r), ended.until = date()
}
DELETE r
RETURN count(*) AS done
