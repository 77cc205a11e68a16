// Removes properties from a page of nodes that bear one of our stamps other than those in $spare.
// Parameters: page (node ids), pattern, spare, nulls (a map of the names to null). Columns: removed
MATCH (n) WHERE id(n) IN $page
WITH n WHERE n.`<run>` =~ $pattern AND NOT n.`<run>` IN $spare
SET n += $nulls
RETURN count(n) AS removed
