// Replaces some present and former ties of a page of people in one transaction.
// Parameters: gone, each [the person's element id, the tie's id]; ties, each [source and target (element ids), since,
// until, other properties]. Columns: done
CALL () {
  UNWIND $gone AS each
  MATCH (p) WHERE elementId(p) = each[0]
  WITH p, each
  MATCH (p)-[r:`<type>`|`<former>`]->()
  WITH r, each WHERE id(r) = each[1]
  DELETE r
}
UNWIND $ties AS tie
MATCH (a) WHERE elementId(a) = tie[0]
MATCH (b) WHERE elementId(b) = tie[1]
FOREACH (_ IN CASE WHEN tie[3] IS NULL THEN [1] ELSE [] END |
  CREATE (a)-[r:`<type>`]->(b) SET r = tie[4], r.since = date(tie[2])
)
FOREACH (_ IN CASE WHEN tie[3] IS NULL THEN [] ELSE [1] END |
  CREATE (a)-[r:`<former>`]->(b) SET r = tie[4], r.since = date(tie[2]), r.until = date(tie[3])
)
RETURN count(*) AS done
