// The properties of one type's relationships that leave a label, as in schema/node_details. It looks at `share` of
// the relationships of `node_share` of the nodes. An item of a list counts as eight letters.
// Parameters: node_share, share. Columns: name, length, ties (the row without a name counts all that were looked at)
MATCH (n:`<label>`)
WHERE id(n) % 10007 * 6181 % 10007 < 10007 * $node_share
WITH n SKIP 0  // Or the planner would scan every relationship.
MATCH (n)-[r:`<type>`]->()
WHERE id(r) % 10007 * 6181 % 10007 < 10007 * $share
UNWIND [null] + keys(r) AS name
WITH name, r[name] AS value
RETURN name,
  avg(CASE WHEN value IS :: STRING THEN size(value) WHEN value IS :: LIST<ANY> THEN 8 * size(value) ELSE 0 END) AS length,
  count(*) AS ties
