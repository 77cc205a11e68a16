// Replaces some states of a page of people in one transaction, so that a load which is cut short loses none.
// Parameters: gone (node ids); repeated, each [node id, days]; people (element ids), since, marks and values, in
// parallel; label. Days come as text, since the driver sends dates slowly. Columns: done
OPTIONAL MATCH (old:DatedState) WHERE id(old) IN $gone
DETACH DELETE old
WITH count(*) AS _
CALL () {
  UNWIND $repeated AS each
  MATCH (s) WHERE id(s) = each[0]
  MATCH ()-[r:HAD_STATE]->(s)
  SET r.again = [day IN each[1] | date(day)]
}
UNWIND range(0, size($people) - 1) AS i
MATCH (p) WHERE elementId(p) = $people[i] AND $label IN labels(p)
CREATE (p)-[r:HAD_STATE {since: date($since[i])}]->(s:DatedState)
SET s = $values[i]
FOREACH (marks IN [each IN [$marks[i]] WHERE each IS NOT NULL] |
  SET r += marks, r.again = [day IN marks.again | date(day)]
)
RETURN count(*) AS done
